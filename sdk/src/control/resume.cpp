#include "control/resume.h"

#include <algorithm>
#include <chrono>

#include "base/clock.h"
#include "base/fail.h"
#include "topology/adaptation.h"
#include "topology/planner.h"

namespace millrace {

namespace {

/// Outputs name what they write by the attempt, so runs from one savepoint, or from copies of it, must not share any.
std::uint32_t attemptByTheClock() {
  constexpr std::chrono::sys_days kOrigin = std::chrono::year{2026} / 1 / 1;
  return static_cast<std::uint32_t>(std::max<std::int64_t>((std::chrono::system_clock::now() - kOrigin) / 1s, 0));
}

bool differsOnlyByRescales(const pb::Plan& saved, pb::Plan plan) {
  keepRescales(saved, plan);
  return compareGraphs(saved, {}, plan, {}, true).empty();
}

}  // namespace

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
  return saved->record().checkpoint().id() == 0 ? start : startFrom(*saved, plan, directory.path());
}

RunStart startFrom(const pb::SavedRun& saved, const pb::Plan& plan, const std::string& source) {
  const pb::Checkpoint& checkpoint = saved.record().checkpoint();
  const auto& dropped = saved.record().change().dropped();

  const std::string differences = compareGraphs(saved.plan(), "the checkpoint", plan, "this topology", true);
  const bool adapts = saved.record().stopped_cleanly() &&
                      (saved.is_savepoint() || (!differences.empty() && differsOnlyByRescales(saved.plan(), plan)));
  if (adapts) {
    checkAdaptable(Layout(saved.plan()), Layout(plan), {dropped.begin(), dropped.end()});
  } else if (!differences.empty() && saved.is_savepoint()) {
    fail("the savepoint's run was not stopped in good order, so only the same graph can start from it:{}", differences);
  } else if (!differences.empty()) {
    fail(
        "the state directory '{}' holds a checkpoint of another graph; run that graph, or remove it to start afresh:{}",
        source, differences);
  }
  RunStart start = freshStart(saved.record().lineage());
  start.record.set_attempt(std::max(saved.record().attempt(), saved.is_savepoint() ? attemptByTheClock() : 0));
  start.record.set_resumed(true);
  start.record.set_adapting(adapts || saved.record().adapting());
  if (start.record.adapting()) *start.record.mutable_change()->mutable_dropped() = dropped;
  start.record.set_checkpoint_is_last(checkpoint.all_ended());
  *start.record.mutable_checkpoint() = checkpoint;
  start.discoveries = saved.discoveries();
  if (adapts) keepDiscoveriesFor(plan, start);
  pb::Notice& notice = *start.record.add_notices();
  notice.set_number(1);
  notice.set_text(
      checkpoint.all_ended()
          ? fmt::format("the run in '{}' had already reached its end; remove that directory to run it anew", source)
      : saved.is_savepoint() ? fmt::format("starting from the savepoint at checkpoint {}", checkpoint.id())
                             : fmt::format("resuming from checkpoint {} in '{}'", checkpoint.id(), source));
  return start;
}

void keepDiscoveriesFor(const pb::Plan& plan, RunStart& start) {
  if (!start.discoveries) return;
  auto& units = *start.discoveries->mutable_units();
  const auto isLost = [&](const pb::Discovery& discovery) {
    return std::ranges::count(plan.units(), discovery.unit(), &pb::UnitPlan::name) == 0 ||
           std::ranges::count(start.record.change().dropped(), discovery.unit()) > 0;
  };
  units.erase(std::remove_if(units.begin(), units.end(), isLost), units.end());
}

}  // namespace millrace
