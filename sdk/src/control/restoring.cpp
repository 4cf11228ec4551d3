#include "control/restoring.h"

#include <algorithm>
#include <span>

namespace millrace {
namespace {

using Snapshots = std::vector<const pb::TaskSnapshot*>;

std::vector<Snapshots> snapshotsByUnit(const Layout& layout, const pb::RunRecord& record) {
  std::vector<Snapshots> byUnit(layout.unitCount());
  for (const pb::TaskSnapshot& snapshot : record.checkpoint().tasks()) {
    const std::optional<UnitId> unit = layout.unitNamed(snapshot.unit());
    const bool isDropped = record.adapting() && std::ranges::count(record.change().dropped(), snapshot.unit()) > 0;
    if (unit && !isDropped) byUnit[*unit].push_back(&snapshot);
  }
  return byUnit;
}

/// The outputs that may still get tuples. In another graph they can reach a task that had ended with its own sender.
std::vector<bool> findFedUnits(const Layout& layout, const std::vector<Snapshots>& byUnit) {
  std::vector<bool> isFed(layout.unitCount());
  for (UnitId unit = 0; unit < layout.unitCount(); ++unit) {
    isFed[unit] = std::ranges::any_of(layout.edgesInto(unit), [&](EdgeId id) {
      const UnitId from = layout.edge(id).from_unit();
      return isFed[from] || byUnit[from].empty() || !std::ranges::all_of(byUnit[from], &pb::TaskSnapshot::ended);
    });
  }
  return isFed;
}

}  // namespace

void shareOutCheckpoint(const Layout& layout, const pb::RunRecord& record, std::uint32_t worker,
                        pb::Briefing& briefing) {
  briefing.mutable_restore()->set_id(record.checkpoint().id());
  const std::vector<Snapshots> byUnit = snapshotsByUnit(layout, record);
  const std::vector<bool> isFed = findFedUnits(layout, byUnit);
  for (UnitId unit = 0; unit < layout.unitCount(); ++unit) {
    const std::uint32_t tasks = layout.unit(unit).tasks();
    const auto workers = std::span(record.placement().worker_of_task().data(), layout.taskCount())
                             .subspan(layout.taskId(unit, 0), tasks);
    const bool isRescaled = byUnit[unit].size() != tasks;
    const bool isHere = std::ranges::count(workers, worker) > 0;
    for (const pb::TaskSnapshot* snapshot : byUnit[unit]) {
      if (isRescaled ? !isHere : workers[snapshot->index()] != worker) continue;
      pb::TaskSnapshot& given = *(isRescaled ? briefing.add_former() : briefing.mutable_restore()->add_tasks()) =
          *snapshot;
      if (!record.adapting() || !isFed[unit] || !given.ended()) continue;
      given.clear_ended();
      given.clear_sending_is_over();
    }
  }
}

}  // namespace millrace
