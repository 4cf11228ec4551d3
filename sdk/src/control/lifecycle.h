#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "proto/run.pb.h"
#include "topology/layout.h"

namespace millrace {

/// The life of one run, from its workers' reports to their directives. It has no socket, thread or clock, and serves
/// the master and a local run alike.
///
///     WAITING --place--> STARTING --all ready--> RUNNING --all closed--> STOPPING --all gone--> OVER
///
/// A failure or a forced stop leads from STARTING or RUNNING to STOPPING, and a stop from WAITING to OVER.
/// The owner must store a changed record before it passes on any directive.
class Lifecycle {
 public:
  struct Changes {
    bool record = false;
    bool discoveries = false;
    bool directives = false;
  };

  /// A new run has an empty record and no discoveries.
  Lifecycle(std::shared_ptr<const Layout> layout, pb::RunRecord record, std::optional<pb::Discoveries> discoveries);

  bool wantsPlacement() const { return record_.phase() == pb::RunRecord::WAITING; }
  /// Begins an attempt.
  void place(pb::Placement placement);

  // `worker` is an index in the current attempt.
  void onReport(std::uint32_t worker, const pb::WorkerReport& report, Time now);
  /// The worker no longer runs. Unless that was asked for, `reason` fails the attempt.
  void onGone(std::uint32_t worker, const std::string& reason);

  /// Ends the inputs and drains, or with `force` stops at once.
  void kill(bool force);
  void tick(Time now);
  /// When `tick` next has something to do.
  std::optional<Time> nextDeadline() const;

  void addNotice(std::string text);

  pb::Directive directiveFor(std::uint32_t worker) const;
  bool isGone(std::uint32_t worker) const;
  Changes takeChanges() { return std::exchange(changes_, {}); }

  const Layout& layout() const { return *layout_; }
  const pb::RunRecord& record() const { return record_; }
  const std::optional<pb::Discoveries>& discoveries() const { return discoveries_; }
  const std::vector<pb::WorkerReport>& reports() const { return reports_; }
  /// By unit.
  std::vector<pb::UnitCounters> counters() const;
  bool isOver() const { return record_.phase() == pb::RunRecord::OVER; }

 private:
  pb::RunRecord& edit();
  bool allReached(pb::WorkerReport::Stage stage) const;
  void beginRunning();
  void advanceCheckpoints(Time now);
  void stopWorkers(pb::RunRecord::Outcome outcome, std::string error);

  std::shared_ptr<const Layout> layout_;
  pb::RunRecord record_;
  std::optional<pb::Discoveries> discoveries_;
  Changes changes_;

  // Not stored: after a restart of the master, the workers' reports bring it back.
  std::vector<pb::WorkerReport> reports_;
  bool checkpointUnderWay_ = false;
  std::optional<Time> nextCheckpoint_;
  bool concluding_ = false;
};

}  // namespace millrace
