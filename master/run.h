#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/monitor.h"
#include "master/scheduler.h"
#include "master/stored_run.h"
#include "proto/master.pb.h"

namespace millrace {

/// One run of a topology at the master: its life cycle, and how that maps to slaves.
class Run {
 public:
  /// How long a submitter counts as attached after it was last heard from.
  static constexpr Duration kAttachmentLease = 30s;

  Run(pb::Submission submission, RunStart start, Time now);

  const std::string& id() const { return submission_.run_id(); }
  const std::string& name() const { return submission_.plan().name(); }
  const pb::Submission& submission() const { return submission_; }
  Lifecycle& lifecycle() { return lifecycle_; }
  const Lifecycle& lifecycle() const { return lifecycle_; }

  Monitor& monitor() { return monitor_; }

  /// Exchanges the submission for the one that the life cycle has stopped for.
  void change();
  void place(pb::Placement placement);
  void waitFor(std::string reason);

  /// The workers of the current attempt that are not gone.
  std::vector<std::uint32_t> liveWorkers() const;
  bool isLive(std::uint32_t attempt, std::uint32_t worker) const {
    return attempt == lifecycle_.record().attempt() && worker < workers_.size() && !lifecycle_.isGone(worker);
  }
  const pb::WorkerPlace& placeOf(std::uint32_t worker) const;
  std::uint32_t tasksOf(std::uint32_t worker) const { return workers_[worker].tasks; }

  /// Takes its report. Ignores a status that is not about a worker of the current attempt on that slave.
  void onStatus(const pb::Heartbeat& from, pb::WorkerStatus& status, Time now);
  pb::WorkerOrder orderFor(std::uint32_t worker, Time now) const;

  /// Those that have ended an attempt lately.
  std::vector<Cut> cuts(Time now);

  void renewAttachment(Time now) { attachedUntil_ = now + kAttachmentLease; }
  bool isAttached(Time now) const { return now < attachedUntil_ && !lifecycle_.record().forced(); }

  StoredRun toStore(bool withSubmission, bool withDiscoveries) const;
  pb::TopologyView view(bool withDetails = false) const;

 private:
  struct Worker {
    std::uint32_t tasks = 0;
    bool knownToSlave = false;
    int pid = 0;
  };

  void resetWorkers();

  pb::Submission submission_;
  Lifecycle lifecycle_;
  Monitor monitor_;
  std::vector<Worker> workers_;
  std::string waitingFor_;
  /// With when they were found.
  std::vector<std::pair<Cut, Time>> cuts_;
  Time attachedUntil_ = Time::min();
};

}  // namespace millrace
