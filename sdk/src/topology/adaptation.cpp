#include "topology/adaptation.h"

#include <millrace/limits.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

std::set<std::string> keysOf(const Layout& layout, UnitId unit) {
  std::set<std::string> keys;
  for (const EdgeId id : layout.edgesInto(unit)) {
    std::vector<std::string> fields;
    for (const std::uint32_t key : layout.edge(id).keys())
      fields.push_back(layout.streamOf(layout.edge(id)).fields(static_cast<int>(key)));
    keys.insert(fmt::format("({})", join(fields)));
  }
  return keys;
}

/// Each goes on from "unit 'name' ".
std::vector<std::string> findLosses(const Layout& from, UnitId id, const Layout& to) {
  const pb::UnitPlan& old = from.unit(id);
  if (!old.declares_state()) return {"does not declare its state, which would be lost"};
  if (old.states().empty()) return {};
  const std::optional<UnitId> found = to.unitNamed(old.name());
  if (!found || to.unit(*found).is_input() != old.is_input()) return {"has state, and is not in the new topology"};
  const pb::UnitPlan& unit = to.unit(*found);
  const KeyPlacement placement = keyPlacementOf(to, *found);
  const bool isRescaled = unit.tasks() != old.tasks() && placement != KeyPlacement::InFirst;
  std::vector<std::string> losses;
  if (isRescaled && old.is_reliable()) losses.emplace_back("has messages to answer, which cannot move to other tasks");
  for (const pb::StatePlan& state : old.states()) {
    const auto kept = std::ranges::find(unit.states(), state.name(), &pb::StatePlan::name);
    if (kept == unit.states().end()) {
      losses.push_back(fmt::format("no longer has the state '{}'", state.name()));
    } else if (kept->kind() != state.kind() || kept->type() != state.type()) {
      losses.push_back(fmt::format("changes the state '{}' from {} to {}", state.name(), state.type(), kept->type()));
    } else if (isRescaled && state.kind() == pb::StatePlan::KEYED && placement == KeyPlacement::Anywhere) {
      losses.push_back(
          fmt::format("has the keyed state '{}' behind no fields grouping, so it cannot be split", state.name()));
    } else if (isRescaled && state.kind() != pb::StatePlan::KEYED && !kept->can_hand_over()) {
      losses.push_back(
          fmt::format("has the state '{}', which cannot be split: make it keyed state or split positions, or "
                      "a member with a function that hands it over",
                      state.name()));
    }
  }
  if (keyPlacementOf(from, id) != placement && std::max(old.tasks(), unit.tasks()) > 1)
    losses.emplace_back("gets its tuples by another grouping than its state was made by");
  if (old.has_keyed_state() && !std::ranges::includes(keysOf(to, *found), keysOf(from, id)))
    losses.push_back(fmt::format("changes its key from {} to {}", join(keysOf(from, id)), join(keysOf(to, *found))));
  return losses;
}

}  // namespace

KeyPlacement keyPlacementOf(const Layout& layout, UnitId unit) {
  const auto areAll = [&](pb::Grouping grouping) {
    return std::ranges::all_of(layout.edgesInto(unit),
                               [&](EdgeId id) { return layout.edge(id).grouping() == grouping; });
  };
  if (layout.unit(unit).is_input()) return KeyPlacement::Anywhere;
  if (layout.unit(unit).reads_table() || areAll(pb::ALL)) return KeyPlacement::InAll;
  return areAll(pb::FIELDS)   ? KeyPlacement::ByGroup
         : areAll(pb::GLOBAL) ? KeyPlacement::InFirst
                              : KeyPlacement::Anywhere;
}

Obstacle obstacleToAdapting(const Layout& from, const Layout& to, const std::vector<std::string>& dropped) {
  for (const pb::Plan* plan : {&from.plan(), &to.plan()}) {
    if (storesState(*plan)) continue;
    return {fmt::format("{} keeps no state in checkpoints: its guarantee is {}, because {}",
                        plan == &to.plan() ? "the new topology" : plan->name(), nameOf(plan->guarantee()),
                        plan->guarantee_limit())};
  }
  for (const std::string& unit : dropped) from.requireUnit(unit);
  std::vector<std::string> problems;
  for (UnitId id = 0; id < from.unitCount(); ++id) {
    const std::string& name = from.unit(id).name();
    if (std::ranges::count(dropped, name) > 0) continue;
    for (const std::string& loss : findLosses(from, id, to))
      problems.push_back(fmt::format("unit '{}' {}", name, loss));
  }
  if (problems.empty()) return {};
  return {"nothing was changed, since state would be lost:\n  - " + join(problems, "\n  - "), true};
}

void checkAdaptable(const Layout& from, const Layout& to, const std::vector<std::string>& dropped) {
  const auto [text, canBeDropped] = obstacleToAdapting(from, to, dropped);
  if (!text.empty()) fail("{}{}", text, canBeDropped ? "\nTo let a unit start empty, name it in --drop-state" : "");
}

void rescaleUnit(pb::Plan& plan, const std::string& unit, std::uint32_t tasks) {
  auto& units = *plan.mutable_units();
  pb::UnitPlan* const found = &units[static_cast<int>(Layout(plan).requireUnit(unit))];
  if (found->follows_source()) fail("unit '{}' has as many tasks as the unit that it reads; rescale that one", unit);
  if (tasks < 1 || tasks > limits::kTasksPerUnit)
    fail("unit '{}' cannot have {} tasks; the limit is 1 to {}", unit, tasks, limits::kTasksPerUnit);
  if (found->declared_tasks() == 0) found->set_declared_tasks(found->tasks());
  found->set_tasks(tasks);
  for (const pb::EdgePlan& edge : plan.edges()) {
    pb::UnitPlan& reader = units[static_cast<int>(edge.to_unit())];
    if (reader.follows_source()) reader.set_tasks(units[static_cast<int>(edge.from_unit())].tasks());
  }
}

void keepRescales(const pb::Plan& running, pb::Plan& plan) {
  for (const pb::UnitPlan& old : running.units()) {
    const auto unit = std::ranges::find(plan.units(), old.name(), &pb::UnitPlan::name);
    if (unit != plan.units().end() && unit->tasks() == old.declared_tasks()) rescaleUnit(plan, old.name(), old.tasks());
  }
}

}  // namespace millrace
