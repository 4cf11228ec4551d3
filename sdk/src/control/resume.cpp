#include "control/resume.h"

#include "base/fail.h"
#include "topology/planner.h"

namespace millrace {

RunStart freshStart(const std::string& runId) {
  RunStart start;
  start.record.set_lineage(runId);
  return start;
}

RunStart startFrom(const StateDirectory& directory, const pb::Plan& plan, const std::string& runId) {
  const std::optional<pb::SavedRun> saved = directory.load();
  RunStart start = freshStart(runId);
  if (!saved) return start;
  // Attempts keep growing, so that nothing of this run can be taken for the earlier one's.
  start.record.set_attempt(saved->record().attempt());
  const pb::Checkpoint& checkpoint = saved->record().checkpoint();
  if (checkpoint.id() == 0) return start;

  const std::string differences = compareGraphs(saved->plan(), "the checkpoint", plan, "this topology", true);
  if (!differences.empty()) {
    fail("the state directory '{}' holds a checkpoint of another graph; remove it to start afresh:{}",
         directory.path().string(), differences);
  }
  start.record.set_lineage(saved->record().lineage());
  start.record.set_resumed(true);
  start.record.set_checkpoint_is_last(checkpoint.all_ended());
  *start.record.mutable_checkpoint() = checkpoint;
  start.discoveries = saved->discoveries();
  pb::Notice& notice = *start.record.add_notices();
  notice.set_number(1);
  notice.set_text(checkpoint.all_ended()
                      ? fmt::format("the run in '{}' had already reached its end; remove that directory to run it anew",
                                    directory.path().string())
                      : fmt::format("resuming from checkpoint {} in '{}'", checkpoint.id(), directory.path().string()));
  return start;
}

}  // namespace millrace
