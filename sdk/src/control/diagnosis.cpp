#include "control/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "metrics/totals.h"

namespace millrace {
namespace {

/// A task that is busy for more of its time than this has no room for more.
constexpr float kSaturated = 0.8F;

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

const pb::UnitView& viewOf(const pb::TopologyView& view, UnitId unit) { return view.units(static_cast<int>(unit)); }

/// The units of a chain share a thread, and each one's time includes that of those it feeds.
UnitId costliestInChain(const Layout& layout, const pb::TopologyView& view, UnitId head) {
  const auto secondsIn = [&](UnitId id) {
    const pb::UnitView& unit = viewOf(view, id);
    return id == head ? static_cast<double>(unit.load().busy()) * unit.tasks()
                      : meanOf(unit.counters().latency()) * unit.load().rate() / 1000;
  };
  std::pair<double, UnitId> costliest{-1, head};
  for (std::vector<UnitId> waiting{head}; !waiting.empty();) {
    const UnitId unit = waiting.back();
    waiting.pop_back();
    double own = secondsIn(unit);
    for (const EdgeId edge : layout.edgesFrom(unit)) {
      if (layout.isFused(layout.edge(edge).to_unit()))
        own -= secondsIn(waiting.emplace_back(layout.edge(edge).to_unit()));
    }
    costliest = std::max(costliest, {own, unit});
  }
  return costliest.second;
}

void findBottleneck(const Layout& layout, const std::vector<pb::Load>& loads, pb::TopologyView& view) {
  std::optional<TaskId> busiest;
  for (TaskId task = 0; task < layout.taskCount(); ++task) {
    if (!layout.isFused(layout.unitOf(task)) && (!busiest || loads[task].busy() > loads[*busiest].busy()))
      busiest = task;
  }
  const float busy = loads[*busiest].busy();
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
  const UnitId head = layout.unitOf(*busiest);
  const pb::UnitView& unit = viewOf(view, costliestInChain(layout, view, head));
  const bool isUneven = unit.load().busy() < 0.7F * busy;
  view.set_bottleneck(unit.name());
  view.add_diagnosis(isUneven ? fmt::format("The bottleneck is '{0}': its task {0}-{1} is busy {2} of the time, and "
                                            "its {3} tasks {4} on average, so its work is uneven.",
                                            unit.name(), layout.indexOf(*busiest), percent(busy), unit.tasks(),
                                            percent(unit.load().busy()))
                              : fmt::format("The bottleneck is '{}': with {} it is busy {} of the time{}. More tasks "
                                            "help if there are cores to spare.",
                                            unit.name(), counted(unit.tasks(), "task"), percent(unit.load().busy()),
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
