#include "control/view.h"

namespace millrace {

const char* stateOf(const pb::RunRecord& record) {
  // A run counts as running until its workers are gone, so that its name is free once it is seen to have ended.
  if (record.phase() != pb::RunRecord::OVER) return record.peers().empty() ? "pending" : "running";
  if (record.outcome() == pb::RunRecord::FINISHED) return "finished";
  return record.outcome() == pb::RunRecord::KILLED ? "killed" : "failed";
}

pb::TopologyView describeRun(const Lifecycle& run) {
  const pb::RunRecord& record = run.record();
  pb::TopologyView view;
  view.set_name(run.layout().plan().name());
  view.set_state(stateOf(record));
  view.set_is_over(run.isOver());
  view.set_guarantee("none");
  view.set_error(record.error());
  view.set_draining(record.draining() && !run.isOver());
  *view.mutable_notices() = record.notices();
  for (const pb::UnitCounters& counters : run.counters()) {
    pb::UnitView& unit = *view.add_units();
    unit.set_name(run.layout().unit(counters.unit()).name());
    unit.set_tasks(run.layout().unit(counters.unit()).tasks());
    unit.set_emitted(counters.emitted());
    unit.set_executed(counters.executed());
  }
  if (run.isOver()) return view;
  for (const pb::WorkerReport& report : run.reports()) view.mutable_stalled_tasks()->MergeFrom(report.stalled_tasks());
  return view;
}

}  // namespace millrace
