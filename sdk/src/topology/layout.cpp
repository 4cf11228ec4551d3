#include "topology/layout.h"

#include <fmt/core.h>
#include <millrace/fields_declarer.h>
#include <millrace/limits.h>

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.h"

#include "base/fail.h"

namespace millrace {
namespace {

bool isWellFormed(const pb::Plan& plan, const pb::EdgePlan& edge) {
  if (edge.from_unit() >= edge.to_unit() || edge.to_unit() >= static_cast<UnitId>(plan.units_size())) return false;
  const auto& streams = plan.units(static_cast<int>(edge.from_unit())).streams();
  if (edge.stream() >= static_cast<std::uint32_t>(streams.size()) || edge.keys().empty() ||
      !pb::Grouping_IsValid(edge.grouping()))
    return false;
  return *std::ranges::max_element(edge.keys()) <
         static_cast<std::uint32_t>(streams[static_cast<int>(edge.stream())].fields_size());
}

}  // namespace

std::optional<std::string> checkTopologyName(const std::string& name) {
  const auto isAllowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c >= 0x80 || c == '_' || c == '-' || c == '.' || c == ' ';
  };
  if (!name.empty() && name.size() <= limits::kNameBytes && name[0] != '.' && name[0] != '-' &&
      std::ranges::all_of(name, isAllowed)) {
    return std::nullopt;
  }
  return fmt::format(
      "its name must be 1 to {} letters, digits, spaces, '_', '-' or '.', and start with neither '-' nor '.'",
      limits::kNameBytes);
}

std::vector<std::string> checkLimits(const pb::Plan& plan) {
  const auto isWellFormedUnit = [](const pb::UnitPlan& unit) {
    return unit.tasks() >= 1 && unit.tasks() <= limits::kTasksPerUnit;
  };
  if (plan.units().empty() || !std::ranges::all_of(plan.units(), isWellFormedUnit) ||
      !std::ranges::all_of(plan.edges(), [&](const pb::EdgePlan& edge) { return isWellFormed(plan, edge); })) {
    return {"its plan is damaged"};
  }
  if (plan.ByteSizeLong() > limits::kPlanBytes) {
    return {fmt::format("its graph and settings take {} bytes; the limit is {}. Send large data with addResource",
                        plan.ByteSizeLong(), limits::kPlanBytes)};
  }
  std::size_t tasks = 0;
  for (const pb::UnitPlan& unit : plan.units()) tasks += unit.tasks();
  if (tasks > limits::kTasksPerTopology) {
    return {fmt::format("it has {} tasks; the limit is {}", tasks, limits::kTasksPerTopology)};
  }

  std::vector<std::string> problems;
  const Layout layout(plan);
  std::size_t channels = 0;
  for (UnitId unit = 0; unit < layout.unitCount(); ++unit) {
    if (layout.edgesInto(unit).size() > limits::kEdgesIntoUnit) {
      problems.push_back(fmt::format("unit '{}' reads {} streams; the limit is {}", layout.unit(unit).name(),
                                     layout.edgesInto(unit).size(), limits::kEdgesIntoUnit));
    }
    if (layout.isFused(unit)) continue;
    for (const EdgeId edge : layout.edgesInto(unit)) {
      channels += std::size_t{layout.unit(layout.edge(edge).from_unit()).tasks()} * layout.unit(unit).tasks();
    }
  }
  if (channels > limits::kChannelsPerTopology) {
    problems.push_back(
        fmt::format("its edges join {} pairs of tasks; the limit is {}", channels, limits::kChannelsPerTopology));
  }
  return problems;
}

bool hasDeadLetters(const pb::UnitPlan& unit) {
  return std::ranges::count(unit.streams(), kDeadLetters, &pb::StreamPlan::name) > 0;
}

std::optional<UnitId> Layout::unitNamed(std::string_view name) const {
  const auto found = std::ranges::find(plan_.units(), name, &pb::UnitPlan::name);
  return found == plan_.units().end() ? std::nullopt : std::optional<UnitId>(found - plan_.units().begin());
}

bool Layout::hasDeadLetters(const std::string& unit) const {
  const std::optional<UnitId> id = unitNamed(unit);
  return id && millrace::hasDeadLetters(this->unit(*id));
}

Layout::Layout(pb::Plan plan) : plan_(std::move(plan)), edgesInto_(unitCount()), edgesFrom_(unitCount()) {
  for (UnitId id = 0; id < unitCount(); ++id) {
    firstTask_.push_back(taskCount());
    unitOfTask_.insert(unitOfTask_.end(), unit(id).tasks(), id);
  }
  for (EdgeId id = 0; id < static_cast<EdgeId>(plan_.edges_size()); ++id) {
    edgesInto_[edge(id).to_unit()].push_back(id);
    edgesFrom_[edge(id).from_unit()].push_back(id);
  }
}

std::string Layout::taskName(TaskId task) const {
  return fmt::format("{}-{}", unit(unitOf(task)).name(), indexOf(task));
}

UnitId Layout::requireUnit(const std::string& name) const {
  if (const std::optional<UnitId> found = unitNamed(name)) return *found;
  std::vector<std::string> names(unitCount());
  std::ranges::transform(plan_.units(), names.begin(), &pb::UnitPlan::name);
  fail("there is no unit '{}'; the units are {}{}", name, join(names), suggestion(name, names));
}

bool Layout::isFused(UnitId unit) const {
  // Keyed state is fast because the engine sees a whole batch ahead of the unit.
  const pb::UnitPlan& consumer = this->unit(unit);
  if (edgesInto(unit).size() != 1 || consumer.no_chain() || consumer.tick_nanos() > 0 || consumer.has_keyed_state())
    return false;
  const pb::EdgePlan& only = edge(edgesInto(unit).front());
  // A chain runs where its head does.
  if (!consumer.slave_label().empty() && consumer.slave_label() != this->unit(only.from_unit()).slave_label())
    return false;
  return only.grouping() == pb::LOCAL_OR_SHUFFLE && this->unit(only.from_unit()).tasks() == consumer.tasks();
}

std::vector<std::vector<TaskId>> Layout::chains() const {
  std::vector<std::vector<TaskId>> chains;
  std::vector<std::size_t> chainOfTask(taskCount());
  for (TaskId task = 0; task < taskCount(); ++task) {
    const UnitId id = unitOf(task);
    if (isFused(id)) {
      chainOfTask[task] = chainOfTask[taskId(edge(edgesInto(id).front()).from_unit(), indexOf(task))];
    } else {
      chainOfTask[task] = chains.size();
      chains.emplace_back();
    }
    chains[chainOfTask[task]].push_back(task);
  }
  return chains;
}

Layout::Receivers Layout::receivers(EdgeId id, TaskId sender, const std::vector<std::uint32_t>& workerOfTask) const {
  const auto workersOf = [&](UnitId of) { return std::span(workerOfTask).subspan(firstTask_[of], unit(of).tasks()); };
  const auto isOn = [&](UnitId of, std::uint32_t worker) { return std::ranges::count(workersOf(of), worker) > 0; };
  const UnitId from = edge(id).from_unit();
  const UnitId to = edge(id).to_unit();
  const bool staysNear = edge(id).grouping() == pb::LOCAL_OR_SHUFFLE && isOn(to, workerOfTask[sender]);
  Receivers found;
  for (TaskId task = firstTask_[to]; task < taskId(to, unit(to).tasks()); ++task) {
    if (edge(id).grouping() == pb::GLOBAL ? task == firstTask_[to]
                                          : !staysNear || workerOfTask[task] == workerOfTask[sender]) {
      found.ofTuples.push_back(task);
    } else if (indexOf(sender) == 0 && !(staysNear && isOn(from, workerOfTask[task]))) {
      found.ofMarkersOnly.push_back(task);
    }
  }
  return found;
}

}  // namespace millrace
