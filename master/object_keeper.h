#pragma once

#include <atomic>
#include <set>

#include "base/background.h"
#include "master/master_core.h"
#include "master/master_store.h"
#include "master/object_service.h"
#include "master/options.h"

namespace millrace {

/// Does the event loop's work on the cluster's storage, on threads of its own.
class ObjectKeeper {
 public:
  ObjectKeeper(const MasterOptions& options, MasterStore& store);
  ~ObjectKeeper() { isStopping_ = true; }

  /// `answer` is called from `runCompletions`.
  void serve(pb::Request request, std::function<void(const pb::Reply&)> answer);
  /// Readable when `runCompletions` has something to do.
  int fd() const { return serving_.fd(); }
  void runCompletions() { serving_.runCompletions(); }

  /// The store has a new record of the run.
  void noteStored(const Run& run);
  /// Call regularly, while the store has all that the core has decided.
  void tidy(const MasterCore& core, Time now);

 private:
  std::unique_ptr<ObjectStore> open(const pb::StorageAccess& access);
  void sweep(const MasterCore& core);
  void collectGarbage(const MasterCore& core);
  /// Runs `work` on that thread, with `isUnderWay` set until it has returned.
  void post(Background& thread, std::atomic<bool>& isUnderWay, std::function<void()> work);

  MasterStore& store_;
  std::atomic<bool> isStopping_{false};
  /// Listing another host's storage is slow, and S3 charges for it.
  const Duration sweepPeriod_;
  ObjectService service_;
  std::unique_ptr<ObjectStore> swept_;

  /// The ids of runs.
  std::set<std::string> dueSweeps_;
  Time nextSweep_;
  Time nextCollection_;
  std::atomic<bool> isSweeping_{false};
  std::atomic<bool> isCollecting_{false};
  Background sweeping_;
  /// It collects too, so that a package is not removed just after a submitter was told that it is there.
  Background serving_;
};

}  // namespace millrace
