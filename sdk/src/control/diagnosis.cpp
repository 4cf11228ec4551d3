#include "control/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/text.h"

namespace millrace {
namespace {

/// A task that is busy for more of its time than this has no room for more.
constexpr float kSaturated = 0.8F;

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

const pb::UnitView& viewOf(const pb::TopologyView& view, UnitId unit) { return view.units(static_cast<int>(unit)); }

void findBottleneck(const Layout& layout, const std::vector<pb::Load>& loads, pb::TopologyView& view) {
  const auto busyOf = [&](TaskId task) { return loads[task].busy(); };
  const auto threadBusy = [&](const std::vector<TaskId>& chain) {
    return std::transform_reduce(chain.begin(), chain.end(), 0.0F, std::plus(), busyOf);
  };
  const std::vector<TaskId> busiest = std::ranges::max(layout.chains(), {}, threadBusy);
  const float busy = threadBusy(busiest);
  const bool isHeldBack = std::ranges::any_of(loads, [](const pb::Load& load) { return load.blocked() > 0.3F; });
  if (busy < (isHeldBack ? 0.5F : kSaturated)) {
    const bool flows = std::ranges::any_of(loads, [](const pb::Load& load) { return load.rate() > 0; });
    return view.add_diagnosis(
        isHeldBack ? "No unit is busy, yet some are blocked: they wait for the network, for acks or for another input."
        : flows    ? fmt::format(
                      "There is no bottleneck: the inputs set the pace, and no task is busy for over {} of its time.",
                      percent(busy))
                : "No tuples are flowing.");
  }
  const TaskId task = std::ranges::max(busiest, {}, busyOf);
  const pb::UnitView& unit = viewOf(view, layout.unitOf(task));
  const std::string rest = busyOf(task) < 0.9F * busy ? ", in a thread that other units fill" : "";
  view.set_bottleneck(unit.name());
  view.add_diagnosis(
      unit.load().busy() < 0.7F * busyOf(task)
          ? fmt::format("The bottleneck is '{}': its task {} is busy {} of the time{}, and its {} tasks {} on "
                        "average, so its work is uneven.",
                        unit.name(), layout.taskName(task), percent(busyOf(task)), rest, unit.tasks(),
                        percent(unit.load().busy()))
          : fmt::format("The bottleneck is '{}': with {} it is busy {} of the time{}{}. More tasks help if there are "
                        "cores to spare.",
                        unit.name(), counted(unit.tasks(), "task"), percent(unit.load().busy()), rest,
                        isHeldBack ? ", and holds the others back" : ""));
}

void findHotKeys(const Layout& layout, const std::vector<pb::Load>& loads, const std::vector<pb::WorkerReport>& reports,
                 pb::TopologyView& view) {
  constexpr int kMostShown = 3;
  std::multimap<float, std::pair<UnitId, std::string>, std::greater<>> found;
  for (const pb::WorkerReport& report : reports) {
    for (const pb::TaskCounters& task : report.tasks()) {
      const UnitId id = layout.unitOf(task.task());
      const pb::UnitView& unit = viewOf(view, id);
      for (const pb::FrequentKey& key : task.keys()) {
        // One key cannot be split, so it is hot once it is more than a task's fair part.
        const float share = key.share() * loads[task.task()].rate() / unit.load().rate();
        if (share >= std::clamp(1.2F / static_cast<float>(unit.tasks()), 0.1F, 0.4F))
          found.emplace(share, std::pair(id, key.text()));
      }
    }
  }
  for (const auto& [share, place] : found) {
    pb::UnitView& unit = *view.mutable_units(static_cast<int>(place.first));
    if (unit.hot_keys_size() == kMostShown) continue;
    pb::FrequentKey& key = *unit.add_hot_keys();
    key.set_text(place.second);
    key.set_share(share);
    view.add_diagnosis(fmt::format("The hot key {} has {} of the tuples of '{}', and all of them go to one task.",
                                   key.text(), percent(share), unit.name()));
  }
}

}  // namespace

void diagnose(const Layout& layout, const std::vector<pb::Load>& loads, const std::vector<pb::WorkerReport>& reports,
              pb::TopologyView& view) {
  findBottleneck(layout, loads, view);
  findHotKeys(layout, loads, reports, view);
}

}  // namespace millrace
