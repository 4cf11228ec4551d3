#include "control/view.h"

#include <millrace/event_time.h>

#include <algorithm>

#include "control/failure.h"
#include "state/checkpoint_share.h"
#include "storage/piece_store.h"
#include "topology/guarantee.h"

namespace millrace {

namespace {

void addStateSize(const pb::StateSnapshot& state, pb::UnitView& unit) {
  unit.set_state_keys(unit.state_keys() + state.keys());
  for (const pb::Piece& piece : state.pieces()) unit.set_state_bytes(unit.state_bytes() + piece.size());
}

}  // namespace

const char* stateOf(const pb::RunRecord& record) {
  // A run counts as running until its workers are gone, so that its name is free once it is seen to have ended.
  if (record.phase() != pb::RunRecord::OVER) {
    if (record.started()) return record.paused() ? "paused" : "running";
    return record.restarts() > 0 || record.ever_started() ? "recovering" : "pending";
  }
  if (record.outcome() == pb::RunRecord::FINISHED) return "finished";
  return record.outcome() == pb::RunRecord::KILLED ? "killed" : "failed";
}

void hideTuples(pb::TopologyView& view) {
  const auto cut = [](std::string* text) { *text = messageBefore(kTuplePart, *text); };
  cut(view.mutable_error());
  cut(view.mutable_change()->mutable_error());
  for (pb::Notice& notice : *view.mutable_notices()) cut(notice.mutable_text());
  if (view.has_details()) {
    for (pb::PastFailure& failure : *view.mutable_details()->mutable_failures()) cut(failure.mutable_message());
  }
  for (pb::UnitView& unit : *view.mutable_units()) unit.clear_hot_keys();
  // The sentences after the first are about hot keys.
  while (view.diagnosis_size() > 1) view.mutable_diagnosis()->RemoveLast();
}

std::vector<std::string> lateObjectsOf(const pb::TopologyView& view) {
  std::vector<std::string> names;
  for (const pb::LateObjects& objects : view.late_objects()) {
    for (std::uint64_t number = 0; number < objects.count(); ++number)
      names.push_back(pieceObject(number, objects.attempt(), objects.task(), 0));
  }
  return names;
}

pb::CheckpointView describeCheckpoint(const pb::RunRecord& record) {
  pb::CheckpointView view;
  view.set_id(record.checkpoint().id());
  view.set_bytes(record.checkpoint().bytes());
  view.set_millis(record.checkpoint_millis());
  view.set_pause_micros(record.checkpoint().pause_micros());
  return view;
}

pb::TopologyView describeRun(const Lifecycle& run) {
  const pb::RunRecord& record = run.record();
  pb::TopologyView view;
  view.set_name(run.layout().plan().name());
  view.set_state(stateOf(record));
  view.set_is_over(run.isOver());
  const pb::Plan& plan = run.layout().plan();
  view.set_guarantee(nameOf(plan.guarantee()));
  view.set_guarantee_limit(plan.guarantee_limit());
  view.set_pause(record.pause());
  view.set_restarts(record.restarts());
  view.set_gaps(plan.guarantee() == pb::AT_MOST_ONCE ? record.restarts() : 0);
  *view.mutable_checkpoint() = describeCheckpoint(record);
  pb::Change& change = *view.mutable_change();
  change.set_stage(record.change().stage());
  change.set_id(record.change().id());
  change.set_description(record.change().description());
  change.set_error(record.change().error());
  view.set_has_savepoint(record.keeps_savepoint() && run.isOver());
  view.set_state_dir(plan.state_dir());
  view.set_error(record.error());
  view.set_draining((record.draining() || (record.suspending() && change.stage() == pb::Change::DONE)) &&
                    !run.isOver());
  *view.mutable_notices() = record.notices();
  for (const pb::UnitCounters& counters : run.counters()) {
    pb::UnitView& unit = *view.add_units();
    unit.set_name(run.layout().unit(counters.unit()).name());
    unit.set_tasks(run.layout().unit(counters.unit()).tasks());
    *unit.mutable_counters() = counters;
    unit.set_is_input(run.layout().unit(counters.unit()).is_input());
    unit.set_errors(
        static_cast<std::uint32_t>(std::ranges::count(record.failures(), unit.name(), &pb::PastFailure::unit)));
    view.set_poison_tuples(view.poison_tuples() + counters.diverted());
    view.set_late_tuples(view.late_tuples() + counters.late());
    view.set_kept_late_tuples(view.kept_late_tuples() + counters.late_kept());
    for (const pb::Metric& metric : counters.own()) {
      if (metric.name() == kPartlyLate) view.set_partly_late_tuples(view.partly_late_tuples() + metric.count());
    }
  }
  view.set_late_folder(lateFolder(record.lineage()));
  pb::StateSnapshot scratch;
  for (const pb::TaskSnapshot& task : record.checkpoint().tasks()) {
    view.mutable_late_objects()->MergeFrom(task.late());
    const std::optional<UnitId> id = task.states().empty() ? std::nullopt : run.layout().unitNamed(task.unit());
    if (id)
      forEachState(task, scratch,
                   [&](const auto& state) { addStateSize(state, *view.mutable_units(static_cast<int>(*id))); });
  }
  if (run.isOver()) return view;
  for (const pb::WorkerReport& report : run.reports()) view.mutable_stalled_tasks()->MergeFrom(report.stalled_tasks());
  return view;
}

}  // namespace millrace
