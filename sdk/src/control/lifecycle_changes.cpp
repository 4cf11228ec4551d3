// How a life cycle stops at a checkpoint, for a savepoint or to go on as another submission.
#include <fmt/core.h>

#include "control/failure.h"
#include "control/lifecycle.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {

bool Lifecycle::isSteady() const {
  return record_.outcome() == pb::RunRecord::UNDECIDED && !record_.draining() && !record_.suspending() &&
         record_.change().stage() == pb::Change::DONE && record_.change().dropped().empty();
}

void Lifecycle::stopWithSavepoint() {
  edit().set_suspending(true);
  record_.set_keeps_savepoint(layout_->plan().state_dir().empty());
}

void Lifecycle::releaseSavepoint() {
  if (!isOver() || !record_.keeps_savepoint()) return;
  edit().set_keeps_savepoint(false);
  for (pb::TaskSnapshot& task : *record_.mutable_checkpoint()->mutable_tasks()) task.clear_states();
}

void Lifecycle::beginChange(pb::Change change) {
  change.set_stage(pb::Change::STOPPING);
  *edit().mutable_change() = std::move(change);
  record_.set_suspending(true);
}

void Lifecycle::endChange(std::string error) {
  pb::Change& change = *edit().mutable_change();
  change.set_stage(pb::Change::DONE);
  change.clear_other();
  change.clear_dropped();
  change.clear_discoveries();
  change.set_error(std::move(error));
}

void Lifecycle::limitTrial(Time now) {
  if (record_.change().stage() != pb::Change::ON_TRIAL || !isUnderWay()) return;
  const auto millis = [this] { return settings::kTrialMillis.in(configOf(layout_->plan(), {})); };
  if (!attempt_.trialEnd) attempt_.trialEnd = now + std::chrono::milliseconds(millis());
  if (now < attempt_.trialEnd) return;
  pb::Failure failure;
  failure.set_kind(pb::Failure::FAULT);
  failure.set_message(fmt::format("it did not {} within {} ms, which is {}",
                                  record_.started() ? "take a checkpoint" : "start", millis(),
                                  settings::kTrialMillis.key));
  onFailure(failure, now);
}

bool Lifecycle::isChangeDue() const {
  const pb::Change::Stage stage = record_.change().stage();
  return record_.phase() == pb::RunRecord::WAITING && (stage == pb::Change::DUE || stage == pb::Change::GOING_BACK);
}

Lifecycle Lifecycle::changeTo(pb::Submission former) const {
  const pb::Change& change = record_.change();
  RunStart start{record_, discoveries_};
  pb::RunRecord& record = start.record;
  record.clear_placement();
  record.clear_gone();
  record.clear_counters();
  record.set_started(false);
  record.set_paused(false);
  record.set_checkpoint_is_last(false);
  record.set_stopped_cleanly(false);
  // On the way back the checkpoint fits as it is, and a stop that was asked for meanwhile still holds.
  record.set_adapting(change.stage() == pb::Change::DUE);
  if (change.stage() == pb::Change::DUE) {
    record.set_suspending(false);
    if (discoveries_) *record.mutable_change()->mutable_discoveries() = discoveries_->units();
    keepDiscoveriesFor(change.other().plan(), start);
  } else {
    *start.discoveries.emplace().mutable_units() = change.discoveries();
  }

  Lifecycle next(std::make_shared<Layout>(change.other().plan()), std::move(start));
  next.changes_.discoveries = next.discoveries_.has_value();
  if (change.stage() == pb::Change::GOING_BACK) {
    next.addNotice(
        fmt::format("{} failed, and was undone: {}", change.description(), messageBefore(kStackPart, change.error())));
    next.endChange(change.error());
  } else {
    next.addNotice(fmt::format("{}, from checkpoint {}", change.description(), record_.checkpoint().id()));
    next.record_.mutable_change()->set_stage(pb::Change::ON_TRIAL);
    *next.record_.mutable_change()->mutable_other() = std::move(former);
  }
  return next;
}

}  // namespace millrace
