#include "master/scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <tuple>

#include "base/text.h"

namespace millrace {
namespace {

using Chains = std::vector<std::vector<TaskId>>;

const std::string& labelOf(const Layout& layout, const std::vector<TaskId>& chain) {
  return layout.unit(layout.unitOf(chain.front())).slave_label();
}

bool suits(const SlaveRoom& slave, const std::string& label) {
  return label.empty() || std::ranges::count(slave.labels, label) > 0;
}

std::optional<pb::Placement> spread(const Layout& layout, const Chains& chains, std::span<const SlaveRoom> slaves) {
  struct Load {
    std::uint32_t ofUnit = 0;
    std::uint32_t tasks = 0;
    std::optional<std::uint32_t> worker;
  };
  std::vector<Load> loads(slaves.size());
  pb::Placement placement;
  placement.mutable_worker_of_task()->Resize(static_cast<int>(layout.taskCount()), 0);
  for (const std::vector<TaskId>& chain : chains) {
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < loads.size(); ++i) {
      if (layout.indexOf(chain.front()) == 0) loads[i].ofUnit = 0;
      if (loads[i].tasks + chain.size() > slaves[i].free || !suits(slaves[i], labelOf(layout, chain))) continue;
      if (!best || std::tie(loads[i].ofUnit, loads[i].tasks) < std::tie(loads[*best].ofUnit, loads[*best].tasks))
        best = i;
    }
    if (!best) return std::nullopt;
    Load& load = loads[*best];
    ++load.ofUnit;
    load.tasks += static_cast<std::uint32_t>(chain.size());
    if (!load.worker) {
      load.worker = placement.workers_size();
      pb::WorkerPlace& place = *placement.add_workers();
      place.set_slave_id(slaves[*best].id);
      place.set_incarnation(slaves[*best].incarnation);
    }
    for (const TaskId task : chain) placement.set_worker_of_task(static_cast<int>(task), *load.worker);
  }
  return placement;
}

std::string explainDifference(std::size_t asked, std::size_t used, std::size_t slaves, std::size_t chains) {
  if (asked == 0 || asked == used) return {};
  std::string reason = "the others are full";
  if (used > asked) reason = "fewer have no room for it, or not the labels";
  if (used < asked && used == slaves) reason = "the cluster has no more";
  if (used < asked && used == chains) reason = fmt::format("it has only {} of tasks", counted(chains, "chain"));
  return fmt::format("asked for {}, but running on {}, because {}", counted(asked, "slave"), used, reason);
}

}  // namespace

Schedule schedule(const Layout& layout, std::vector<SlaveRoom> slaves) {
  if (slaves.empty()) return {{}, "no slave has joined the cluster; start one with millrace-slave or 'millrace up'"};
  std::ranges::stable_sort(slaves, std::greater(), &SlaveRoom::free);
  Chains chains = layout.chains();
  // What can run only in some places chooses first.
  std::ranges::stable_partition(chains, [&](const auto& chain) { return !labelOf(layout, chain).empty(); });
  for (const pb::UnitPlan& unit : layout.plan().units()) {
    if (unit.slave_label().empty()) continue;
    const auto others =
        std::ranges::stable_partition(slaves, [&](const SlaveRoom& slave) { return suits(slave, unit.slave_label()); });
    if (others.size() < slaves.size()) continue;
    return {{},
            fmt::format("unit '{0}' needs a slave with the label '{1}'; start one with millrace-slave --label {1}",
                        unit.name(), unit.slave_label())};
  }
  const std::size_t asked = layout.plan().slaves();
  const std::size_t widest = std::ranges::max_element(layout.plan().units(), {}, &pb::UnitPlan::tasks)->tasks();
  const std::size_t wanted = std::min(asked > 0 ? asked : widest, slaves.size());
  std::uint64_t room = 0;
  for (std::size_t count = 1; count <= slaves.size(); ++count) {
    room += slaves[count - 1].free;
    if (count < wanted || room < layout.taskCount()) continue;
    if (std::optional<pb::Placement> placement = spread(layout, chains, std::span(slaves).first(count))) {
      const auto used = static_cast<std::size_t>(placement->workers_size());
      return {std::move(*placement), explainDifference(asked, used, slaves.size(), chains.size())};
    }
  }
  return {{},
          fmt::format("its {} do not fit: the slaves have room for {}, and a chain cannot be split or leave its label. "
                      "Add a slave, or raise "
                      "a slave's --capacity",
                      counted(layout.taskCount(), "task"), room)};
}

Schedule scheduleAround(const std::vector<Cut>& cuts, const Layout& layout, std::vector<SlaveRoom> slaves) {
  for (const auto& [omitsFrom, omitsTo] : {std::pair(true, true), std::pair(false, true), std::pair(true, false)}) {
    std::set<std::string> omitted;
    for (const Cut& cut : cuts) {
      if (omitsFrom) omitted.insert(cut.from);
      if (omitsTo) omitted.insert(cut.to);
    }
    if (omitted.empty()) break;
    std::vector<SlaveRoom> others = slaves;
    std::erase_if(others, [&](const SlaveRoom& slave) { return omitted.contains(slave.id); });
    Schedule result = schedule(layout, std::move(others));
    if (result.placement.workers().empty()) continue;
    result.remark =
        fmt::format("it keeps off {} {}, since the network there was cut; 'millrace rebalance' spreads it again",
                    omitted.size() == 1 ? "slave" : "slaves", join(omitted));
    return result;
  }
  return schedule(layout, std::move(slaves));
}

}  // namespace millrace
