#include "control/lifecycle.h"

#include <fmt/core.h>
#include <millrace/limits.h>

#include <algorithm>

#include "control/failure.h"
#include "control/restoring.h"
#include "control/retry_policy.h"
#include "metrics/totals.h"
#include "state/checkpoint_share.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {
namespace {

using Record = pb::RunRecord;
using Report = pb::WorkerReport;

constexpr int kKeptNotices = 32;
constexpr int kKeptFailures = 10;
constexpr std::size_t kLongestFailure = 16 << 10;

Duration checkpointIntervalOf(const pb::Plan& plan) {
  if (plan.guarantee() == pb::RERUN) return {};
  return std::chrono::milliseconds(settings::kCheckpointMillis.in(configOf(plan, {})));
}

}  // namespace

Lifecycle::Lifecycle(std::shared_ptr<const Layout> layout, RunStart start)
    : layout_(std::move(layout)),
      checkpointInterval_(checkpointIntervalOf(layout_->plan())),
      record_(std::move(start.record)),
      discoveries_(std::move(start.discoveries)) {
  resetAttempt();
}

void Lifecycle::resetAttempt() {
  const auto workers = static_cast<std::size_t>(record_.placement().workers_size());
  attempt_ = {};
  attempt_.reports.resize(workers);
  attempt_.tally = {workers};
  attempt_.isGone.resize(workers);
  for (const std::uint32_t worker : record_.gone()) attempt_.isGone.at(worker) = true;
}

Record& Lifecycle::edit() {
  changes_.record = changes_.directives = true;
  return record_;
}

bool Lifecycle::isUnderWay() const { return record_.phase() == Record::STARTING || record_.phase() == Record::RUNNING; }

bool Lifecycle::allReached(Report::Stage stage) const {
  return attempt_.tally.stage.least() >= static_cast<std::uint64_t>(stage);
}

void Lifecycle::place(pb::Placement placement) {
  Record& record = edit();
  record.set_phase(Record::STARTING);
  record.set_attempt(record.attempt() + 1);
  record.clear_peers();
  record.clear_gone();
  *record.mutable_placement() = std::move(placement);
  resetAttempt();
}

void Lifecycle::onReport(std::uint32_t worker, Report given, Time now, bool isBrief) {
  if (!isUnderWay()) return;
  Report& report = attempt_.reports.at(worker);
  attempt_.tally.replace(report, given);
  if (isBrief) {
    given.mutable_counters()->Swap(report.mutable_counters());
    given.mutable_tasks()->Swap(report.mutable_tasks());
    given.mutable_samples()->Swap(report.mutable_samples());
  }
  report = std::move(given);
  if (report.cut_short() && !record_.cut_short()) edit().set_cut_short(true);
  if (report.has_failure()) return onFailure(report.failure(), now);
  if (record_.phase() == Record::STARTING && allReached(Report::READY)) beginRunning();
  tick(now);
}

std::vector<std::string> Lifecycle::undiscovered() const {
  std::vector<std::string> inputs;
  for (const pb::UnitPlan& unit : layout_->plan().units()) {
    if (unit.is_input() &&
        (!discoveries_ || std::ranges::count(discoveries_->units(), unit.name(), &pb::Discovery::unit) == 0))
      inputs.push_back(unit.name());
  }
  return inputs;
}

void Lifecycle::beginRunning() {
  if (!undiscovered().empty()) {
    pb::Discoveries found = discoveries_.value_or(pb::Discoveries());
    for (const Report& report : reports()) found.mutable_units()->MergeFrom(report.discoveries());
    if (found.ByteSizeLong() > limits::kDiscoveryBytes) {
      return abandon(fmt::format("the inputs' discover returned {} bytes; the limit is {} MiB", found.ByteSizeLong(),
                                 limits::kDiscoveryBytes >> 20));
    }
    discoveries_ = std::move(found);
    changes_.discoveries = true;
  }
  edit().set_phase(Record::RUNNING);
  for (const Report& report : reports()) *record_.add_peers() = report.endpoint();
}

void Lifecycle::tick(Time now) {
  limitTrial(now);
  if (record_.phase() != Record::RUNNING || !allReached(Report::RUNNING)) return;
  if (!record_.started()) {
    edit().set_started(true);
    record_.set_ever_started(true);
  }
  if (record_.paused() != record_.pause() &&
      (record_.pause() ? attempt_.tally.paused : attempt_.tally.active).least() == 1) {
    edit().set_paused(record_.pause());
  }
  const std::uint64_t committed = attempt_.tally.committed.least();
  changes_.directives |= std::exchange(attempt_.committed, committed) != committed && isCommitAwaited();
  if (record_.checkpoint_is_last()) return conclude();
  advanceCheckpoints(now);
}

Duration Lifecycle::nextInterval() {
  if (!record_.retries().has_diverted()) return checkpointInterval_;
  // The next poison tuple may be near, so what lies behind is secured early.
  attempt_.interval = std::min(checkpointInterval_, 4 * attempt_.interval + 1ms);
  return attempt_.interval;
}

void Lifecycle::advanceCheckpoints(Time now) {
  const std::uint64_t next = record_.checkpoint().id() + 1;
  if (attempt_.tally.checkpoint.least() == next && attempt_.tally.checkpoint.most() == next) publish(now);
  if (record_.checkpoint_is_last() || attempt_.checkpointBegan) return;
  // A change holds from its first checkpoint on, and new code gets a second to fail in.
  if (!attempt_.nextCheckpoint && record_.adapting())
    attempt_.nextCheckpoint = now + (record_.change().is_upgrade() ? 1s : 100ms);
  if (!attempt_.nextCheckpoint && checkpointInterval_ > 0s) attempt_.nextCheckpoint = now + nextInterval();
  const bool isWanted = attempt_.tally.wantedCheckpoint.most() > record_.checkpoint().id();
  if (now >= attempt_.nextCheckpoint.value_or(Time::max()) || isWanted || allReached(Report::ENDED) ||
      record_.suspending()) {
    attempt_.checkpointBegan = now;
    changes_.directives = true;
  }
}

void Lifecycle::publish(Time now) {
  pb::Checkpoint whole = emptyCheckpoint(record_.checkpoint().id() + 1);
  for (Report& report : attempt_.reports) addShare(whole, *report.mutable_checkpoint());
  if (static_cast<TaskId>(whole.tasks_size()) != layout_->taskCount())
    return abandon("a checkpoint came without all its tasks");

  const Duration took = now - std::exchange(attempt_.checkpointBegan, std::nullopt).value_or(now);
  // Slow checkpoints are spaced out, so that they take at most half of the time; but an outage is not served twice.
  constexpr Duration kLongestRest = 5s;
  attempt_.nextCheckpoint.reset();
  if (checkpointInterval_ > 0s)
    attempt_.nextCheckpoint = now + std::max(nextInterval() - took, std::min(took, kLongestRest));
  Record& record = edit();
  record.set_checkpoint_millis(static_cast<std::uint64_t>(took / 1ms));
  record.set_checkpoint_is_last(whole.all_ended() || (record.suspending() && whole.at_rest()));
  if (record.adapting()) record.mutable_change()->clear_dropped();
  record.set_adapting(false);
  if (record.change().stage() == pb::Change::ON_TRIAL) endChange({});
  notePassedPoison(whole, *record.mutable_retries());
  *record.mutable_checkpoint() = std::move(whole);
}

void Lifecycle::conclude() {
  if (!allReached(Report::CLOSED)) {
    if (!attempt_.concluding && attempt_.committed >= record_.checkpoint().id())
      attempt_.concluding = changes_.directives = true;
  } else if (!record_.checkpoint().all_ended() && record_.change().stage() == pb::Change::STOPPING) {
    edit().mutable_change()->set_stage(pb::Change::DUE);
    record_.set_stopped_cleanly(true);
    stopWorkers(Record::UNDECIDED, {});
  } else if (!record_.checkpoint().all_ended() && record_.keeps_savepoint()) {
    edit().set_stopped_cleanly(true);
    stopWorkers(Record::KILLED, "the input was not finished; it stopped with a savepoint");
  } else if (!record_.checkpoint().all_ended()) {
    edit().set_stopped_cleanly(true);
    stopWorkers(Record::KILLED,
                fmt::format("the input was not finished; it stopped at checkpoint {}, and resumes there when it "
                            "is run again with the same --state-dir",
                            record_.checkpoint().id()));
  } else if (record_.cut_short()) {
    stopWorkers(Record::KILLED, "the input was not finished; what had been read was processed and flushed");
  } else {
    stopWorkers(Record::FINISHED, {});
  }
}

std::optional<Time> Lifecycle::nextDeadline() const {
  if (record_.phase() == Record::WAITING && restartAt_ > Time::min()) return restartAt_;
  const bool awaitsCheckpoint =
      record_.phase() == Record::RUNNING && !attempt_.checkpointBegan && !record_.checkpoint_is_last();
  return awaitsCheckpoint ? attempt_.nextCheckpoint : std::nullopt;
}

void Lifecycle::onFailure(const pb::Failure& failure, Time now) {
  auto& failures = *edit().mutable_failures();
  if (failures.size() == kKeptFailures) failures.erase(failures.begin());
  pb::PastFailure& past = *failures.Add();
  past.set_attempt(record_.attempt());
  past.set_unit(failure.unit());
  past.set_message(failure.message().substr(0, kLongestFailure));
  if (record_.change().stage() == pb::Change::ON_TRIAL && failure.kind() != pb::Failure::LOSS) {
    record_.mutable_change()->set_stage(pb::Change::GOING_BACK);
    record_.mutable_change()->set_error(past.message());
    return stopWorkers(Record::UNDECIDED, {});
  }
  const Verdict verdict = judgeFailure(*layout_, failure, edit());
  if (!verdict.restart) {
    return stopWorkers(Record::FAILED,
                       failure.message() + (verdict.remark.empty() ? "" : "\n  no restart: " + verdict.remark));
  }
  restartAt_ = now + verdict.delay;
  record_.set_restarts(record_.restarts() + 1);
  record_.set_started(false);
  const std::uint64_t published = record_.checkpoint().id();
  addNotice(fmt::format("restart {}, from {}{}{}; printed lines may repeat. The cause: {}", record_.restarts(),
                        published == 0 ? "the start" : fmt::format("checkpoint {}", published),
                        verdict.remark.empty() ? "" : "; ", verdict.remark,
                        messageBefore(kStackPart, failure.message())));
  stopWorkers(Record::UNDECIDED, {});
}

void Lifecycle::onGone(std::uint32_t worker, const pb::Failure& failure, Time now) {
  if (isUnderWay()) onFailure(failure, now);
  if (record_.phase() != Record::STOPPING || isGone(worker)) return;
  // The others' directives stay as they are.
  changes_.record = attempt_.isGone[worker] = true;
  record_.add_gone(worker);
  endIfAllGone();
}

void Lifecycle::endIfAllGone() {
  if (record_.gone_size() < record_.placement().workers_size()) return;
  record_.set_phase(record_.outcome() == Record::UNDECIDED ? Record::WAITING : Record::OVER);
  if (!isOver()) return;
  if (record_.change().stage() != pb::Change::DONE) endChange("the topology ended first");
  if (record_.checkpoint().id() == 0 || record_.checkpoint().all_ended()) record_.set_keeps_savepoint(false);
  if (!layout_->plan().state_dir().empty() || record_.keeps_savepoint()) return;
  for (pb::TaskSnapshot& task : *record_.mutable_checkpoint()->mutable_tasks()) task.clear_states();
}

void Lifecycle::kill(bool force) {
  if (isOver()) return;
  if (force) edit().set_forced(true);
  if (record_.outcome() != Record::UNDECIDED) return;
  if (force)
    return stopWorkers(Record::KILLED, "it was stopped at once, so the input was not finished and nothing was flushed");
  if (layout_->plan().state_dir().empty()) {
    edit().set_draining(true);
  } else {
    const pb::Change::Stage stage = record_.change().stage();
    if (stage == pb::Change::STOPPING || stage == pb::Change::DUE) endChange("the topology was stopped first");
    edit().set_suspending(true);
  }
}

void Lifecycle::tap(std::vector<pb::TappedStream> streams) {
  taps_ = std::move(streams);
  changes_.directives = true;
}

void Lifecycle::pause(bool pause) {
  if (!isOver()) edit().set_pause(pause);
}

void Lifecycle::onNoRoom() {
  if (record_.draining() || (record_.suspending() && record_.change().stage() != pb::Change::STOPPING))
    stopWorkers(Record::KILLED, "it was waiting for slaves, so the input was not finished");
}

void Lifecycle::catchUp(const Record& stored) {
  if (stored.checkpoint().id() <= record_.checkpoint().id()) return;
  *edit().mutable_checkpoint() = stored.checkpoint();
  record_.set_checkpoint_is_last(stored.checkpoint_is_last());
  record_.set_suspending(stored.suspending());
}

void Lifecycle::abandon(std::string error) {
  if (!isOver()) stopWorkers(Record::FAILED, std::move(error));
}

void Lifecycle::stopWorkers(Record::Outcome outcome, std::string error) {
  const std::vector<pb::UnitCounters> totals = counters();
  Record& record = edit();
  record.mutable_counters()->Assign(totals.begin(), totals.end());
  for (pb::UnitCounters& unit : *record.mutable_counters()) unit.clear_troubles();
  record.set_phase(Record::STOPPING);
  record.set_outcome(outcome);
  record.set_error(std::move(error));
  endIfAllGone();
}

void Lifecycle::addNotice(std::string text) {
  auto& notices = *edit().mutable_notices();
  const std::uint64_t number = notices.empty() ? 1 : notices.rbegin()->number() + 1;
  if (notices.size() == kKeptNotices) notices.erase(notices.begin());
  pb::Notice& notice = *notices.Add();
  notice.set_number(number);
  notice.set_text(std::move(text));
}

pb::Briefing Lifecycle::briefingFor(std::uint32_t worker) const {
  pb::Briefing briefing;
  briefing.set_lineage(record_.lineage());
  for (const std::string& input : undiscovered()) briefing.add_undiscovered(input);
  const bool isNewCode = (record_.resumed() && !record_.ever_started()) ||
                         (record_.change().is_upgrade() && record_.change().stage() == pb::Change::ON_TRIAL);
  if (discoveries_ && isNewCode) *briefing.mutable_recheck() = discoveries_->units();
  for (const pb::Poison& poison : record_.retries().poison()) {
    if (!poison.passed()) *briefing.add_poison() = poison;
  }
  briefing.set_careful(isCareful());
  shareOutCheckpoint(*layout_, record_, worker, briefing);
  return briefing;
}

pb::Directive Lifecycle::directiveFor(std::uint32_t worker) const {
  pb::Directive directive;
  // An input may be waiting in `discover` for a service that is down.
  directive.set_drain(record_.draining());
  directive.set_hold(record_.suspending());
  if (record_.phase() != Record::RUNNING) return directive;
  if (reports()[worker].stage() < Report::RUNNING && discoveries_) {
    *directive.mutable_start()->mutable_peers() = record_.peers();
    *directive.mutable_start()->mutable_discoveries() = discoveries_->units();
  }
  const pb::Checkpoint& published = record_.checkpoint();
  directive.set_pause(record_.pause());
  directive.mutable_taps()->Assign(taps_.begin(), taps_.end());
  directive.set_committed(attempt_.committed);
  directive.set_is_commit_awaited(isCommitAwaited());
  directive.set_carefree(!isCareful());
  directive.set_published(published.id());
  directive.set_trigger(published.id() + (attempt_.checkpointBegan ? 1 : 0));
  directive.set_conclude(attempt_.concluding);
  directive.set_complete(attempt_.concluding && published.all_ended() && !record_.cut_short());
  return directive;
}

std::vector<pb::UnitCounters> Lifecycle::counters() const {
  std::vector<pb::UnitCounters> totals(layout_->unitCount());
  const auto add = [&](const auto& counters) {
    for (const pb::UnitCounters& part : counters) addCounters(totals.at(part.unit()), part);
  };
  if (isUnderWay()) {
    for (const Report& report : reports()) add(report.counters());
  } else {
    add(record_.counters());
  }
  for (UnitId unit = 0; unit < totals.size(); ++unit) totals[unit].set_unit(unit);
  return totals;
}

pb::Placement placeInOneWorker(const Layout& layout) {
  pb::Placement placement;
  placement.add_workers();
  placement.mutable_worker_of_task()->Resize(static_cast<int>(layout.taskCount()), 0);
  return placement;
}

bool saveOrAbandon(StateDirectory& directory, const std::string& owner, Lifecycle& run) {
  try {
    directory.save(owner, run.layout().plan(), run.record(), run.discoveries());
    return true;
  } catch (const std::exception& error) {
    run.abandon(fmt::format("cannot publish a checkpoint: {}", error.what()));
    return false;
  }
}

}  // namespace millrace
