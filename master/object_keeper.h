#pragma once

#include <atomic>
#include <map>

#include "base/background.h"
#include "master/master_core.h"
#include "master/master_store.h"
#include "master/object_service.h"
#include "master/options.h"
#include "storage/piece_store.h"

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

  /// The store has this record of the run now.
  void noteStored(const Run& run, const pb::RunRecord& record);
  /// Call regularly, while the store has all that the core has decided.
  void tidy(const MasterCore& core, Time now);

 private:
  std::unique_ptr<ObjectStore> open(const pb::StorageAccess& access);
  void sweep();
  void collectGarbage(const MasterCore& core);
  /// Runs `work` on that thread, with `isUnderWay` set until it has returned.
  void post(Background& thread, std::atomic<bool>& isUnderWay, std::function<void()> work);

  MasterStore& store_;
  std::atomic<bool> isStopping_{false};
  /// S3 charges for each listing.
  const Duration sweepPeriod_;
  ObjectService service_;
  std::unique_ptr<ObjectStore> swept_;

  /// The newest for each run, so that they cannot pile up while the storage is slow.
  std::map<std::string, PieceSweep> dueSweeps_;
  Time nextSweep_;
  Time nextCollection_;
  std::atomic<bool> isSweeping_{false};
  std::atomic<bool> isCollecting_{false};
  Background sweeping_;
  /// It collects too, so that a package is not removed just after a submitter was told that it is there.
  Background serving_;
};

}  // namespace millrace
