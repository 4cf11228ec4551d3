#include "control/view.h"

#include <millrace/event_time.h>

#include "storage/piece_store.h"
#include "topology/guarantee.h"

namespace millrace {

const char* stateOf(const pb::RunRecord& record) {
  // A run counts as running until its workers are gone, so that its name is free once it is seen to have ended.
  if (record.phase() != pb::RunRecord::OVER) {
    if (record.started()) return record.paused() ? "paused" : "running";
    return record.restarts() > 0 ? "recovering" : "pending";
  }
  if (record.outcome() == pb::RunRecord::FINISHED) return "finished";
  return record.outcome() == pb::RunRecord::KILLED ? "killed" : "failed";
}

std::vector<std::string> lateObjectsOf(const pb::TopologyView& view) {
  std::vector<std::string> names;
  for (const pb::LateObjects& objects : view.late_objects()) {
    for (std::uint64_t number = 0; number < objects.count(); ++number)
      names.push_back(pieceObject(number, objects.attempt(), objects.task(), 0));
  }
  return names;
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
  view.mutable_checkpoint()->set_id(record.checkpoint().id());
  view.mutable_checkpoint()->set_bytes(record.checkpoint().bytes());
  view.mutable_checkpoint()->set_millis(record.checkpoint_millis());
  view.mutable_checkpoint()->set_pause_micros(record.checkpoint().pause_micros());
  view.set_error(record.error());
  view.set_draining((record.draining() || record.suspending()) && !run.isOver());
  *view.mutable_notices() = record.notices();
  for (const pb::UnitCounters& counters : run.counters()) {
    pb::UnitView& unit = *view.add_units();
    unit.set_name(run.layout().unit(counters.unit()).name());
    unit.set_tasks(run.layout().unit(counters.unit()).tasks());
    *unit.mutable_counters() = counters;
    view.set_poison_tuples(view.poison_tuples() + counters.diverted());
    view.set_late_tuples(view.late_tuples() + counters.late());
    view.set_kept_late_tuples(view.kept_late_tuples() + counters.late_kept());
    for (const pb::Metric& metric : counters.own()) {
      if (metric.name() == kPartlyLate) view.set_partly_late_tuples(view.partly_late_tuples() + metric.count());
    }
  }
  view.set_late_folder(lateFolder(record.lineage()));
  for (const pb::TaskSnapshot& task : record.checkpoint().tasks()) view.mutable_late_objects()->MergeFrom(task.late());
  if (run.isOver()) return view;
  for (const pb::WorkerReport& report : run.reports()) view.mutable_stalled_tasks()->MergeFrom(report.stalled_tasks());
  return view;
}

}  // namespace millrace
