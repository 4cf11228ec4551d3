#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "control/report_tally.h"
#include "control/resume.h"
#include "proto/run.pb.h"
#include "topology/layout.h"

namespace millrace {

/// The life of one run, from its workers' reports to their directives. It has no socket, thread or clock, and serves
/// the master and a local run alike.
///
///     WAITING --place--> STARTING --all ready--> RUNNING --all closed--> STOPPING --all gone--> OVER
///        ^                                                                   |
///        +----------------- all gone, after a failure or for a change -------+
///
/// A failure or a forced stop leads from STARTING or RUNNING to STOPPING, and a stop from WAITING to OVER.
///
/// One checkpoint is under way at a time, and only the end of the attempt aborts it. It is published by storing the
/// record: the owner must store a changed record before it passes on any directive.
class Lifecycle {
 public:
  struct Changes {
    bool record = false;
    bool discoveries = false;
    bool directives = false;
  };

  Lifecycle(std::shared_ptr<const Layout> layout, RunStart start);

  bool wantsPlacement(Time now) const { return record_.phase() == pb::RunRecord::WAITING && now >= restartAt_; }
  /// Begins an attempt.
  void place(pb::Placement placement);
  /// There is no room for an attempt now. A run that was asked to stop does not wait for any.
  void onNoRoom();

  // `worker` is an index in the current attempt.
  /// A brief report leaves the counters and samples as they were.
  void onReport(std::uint32_t worker, pb::WorkerReport given, Time now, bool isBrief = false);
  /// The worker no longer runs. Unless that was asked for, `failure` ends the attempt.
  void onGone(std::uint32_t worker, const pb::Failure& failure, Time now);

  /// Ends the inputs and drains; or, with a state directory, stops at a checkpoint; or, with `force`, stops at once.
  void kill(bool force);
  /// Stops at a checkpoint, which is kept until `releaseSavepoint`.
  void stopWithSavepoint();
  void releaseSavepoint();
  /// Stops at a checkpoint, after which `isChangeDue`. The owner then goes on with the life cycle from `changeTo`.
  void beginChange(pb::Change change);
  bool isChangeDue() const;
  /// `former` is the submission that is being replaced.
  Lifecycle changeTo(pb::Submission former) const;
  /// No stop or change is under way.
  bool isSteady() const;
  /// Replaces the streams that are tapped.
  void tap(std::vector<pb::TappedStream> streams);
  /// False resumes.
  void pause(bool pause);
  /// Takes a checkpoint as soon as none is under way.
  void requestCheckpoint() { attempt_.nextCheckpoint = Time::min(); }
  /// Takes the checkpoint of a record that was stored elsewhere, if that is newer.
  void catchUp(const pb::RunRecord& stored);
  /// Fails the run for good.
  void abandon(std::string error);
  void tick(Time now);
  /// When there is next something to do without an event.
  std::optional<Time> nextDeadline() const;

  void addNotice(std::string text);
  void setSubmitterBehind(bool isBehind) {
    if (record_.submitter_is_behind() != isBehind) edit().set_submitter_is_behind(isBehind);
  }

  pb::Briefing briefingFor(std::uint32_t worker) const;
  pb::Directive directiveFor(std::uint32_t worker) const;
  bool isGone(std::uint32_t worker) const { return attempt_.isGone[worker]; }
  Changes takeChanges() { return std::exchange(changes_, {}); }

  const Layout& layout() const { return *layout_; }
  const pb::RunRecord& record() const { return record_; }
  const std::optional<pb::Discoveries>& discoveries() const { return discoveries_; }
  const std::vector<pb::WorkerReport>& reports() const { return attempt_.reports; }
  bool allReached(pb::WorkerReport::Stage stage) const;
  /// By unit.
  std::vector<pb::UnitCounters> counters() const;
  bool isOver() const { return record_.phase() == pb::RunRecord::OVER; }

 private:
  /// Not stored: after a restart of the master, the workers' reports bring it back.
  struct Attempt {
    std::vector<pb::WorkerReport> reports;
    ReportTally tally;
    std::vector<bool> isGone;
    std::optional<Time> checkpointBegan;
    std::optional<Time> nextCheckpoint;
    std::optional<Time> trialEnd;
    Duration interval{};
    std::uint64_t committed = 0;
    bool concluding = false;
  };

  void resetAttempt();
  pb::RunRecord& edit();
  bool isUnderWay() const;
  bool isCommitAwaited() const { return record_.checkpoint_is_last() || attempt_.tally.awaitsCommit.most() > 0; }
  bool isCareful() const { return record_.checkpoint().id() < record_.retries().careful_until(); }

  std::vector<std::string> undiscovered() const;
  void endChange(std::string error);
  void limitTrial(Time now);
  void beginRunning();
  Duration nextInterval();
  void advanceCheckpoints(Time now);
  void publish(Time now);
  void conclude();
  void onFailure(const pb::Failure& failure, Time now);
  /// UNDECIDED leads to another attempt.
  void stopWorkers(pb::RunRecord::Outcome outcome, std::string error);
  void endIfAllGone();

  std::shared_ptr<const Layout> layout_;
  /// Zero if only the last checkpoint is taken.
  Duration checkpointInterval_;
  pb::RunRecord record_;
  std::optional<pb::Discoveries> discoveries_;
  Changes changes_;
  Attempt attempt_;
  Time restartAt_ = Time::min();
  std::vector<pb::TappedStream> taps_;
};

pb::Placement placeInOneWorker(const Layout& layout);

/// Saves the run in its state directory, or else fails it and returns false.
bool saveOrAbandon(StateDirectory& directory, const std::string& owner, Lifecycle& run);

}  // namespace millrace
