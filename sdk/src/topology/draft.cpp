#include "topology/draft.h"

#include <millrace/limits.h>
#include <millrace/transactional_output.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/text.h"
#include "topology/planner.h"

namespace millrace {

Draft::Draft(const TopologyBuilder& builder, Purpose purpose, const pb::Plan& submitted) {
  for (const UnitDefinition& unit : builder.units()) addUnit(unit.data(), purpose, submitted);
  std::vector<Link> links;
  for (std::size_t unit = 0; unit < units_.size(); ++unit) addLinks(unit, links);
  declareFromSources(links);
  for (const Link& link : links) addEdge(link);
  checkConnections();
  sort();
}

void Draft::addUnit(const UnitDefinition::Data& definition, Purpose purpose, const pb::Plan& submitted) {
  const std::string& name = definition.name;
  const bool isDuplicate = std::ranges::any_of(units_, [&](const Unit& unit) { return unit.definition->name == name; });
  if (isDuplicate) complain("two units are named '{}'; give each its own name in setInput or setOutput", name);
  if (!isPrintableName(name)) {
    complain("the unit name '{}' must have 1 to {} bytes and no control characters", name, limits::kNameBytes);
  }
  if (purpose != Purpose::Compare && (definition.tasks < 1 || definition.tasks > limits::kTasksPerUnit)) {
    complain("unit '{}' has {} tasks; the limit is 1 to {}", name, definition.tasks, limits::kTasksPerUnit);
  }
  if (definition.tickPeriod && definition.tickPeriod->count() <= 0)
    complain("unit '{}' needs a tick period above 0", name);
  Unit& unit = units_.emplace_back();
  unit.definition = &definition;
  unit.tasks = definition.tasks;
  unit.hasMistake = isDuplicate;
  try {
    const std::unique_ptr<IUnit> instance = definition.make();
    if (purpose != Purpose::Compare) unit.options = settleOptions(*instance, definition.config);
    for (const pb::UnitPlan& planned : submitted.units()) {
      if (planned.name() == name) loadOptions(*instance, configOf({}, planned));
    }
    const Declarations declarations(*instance);
    unit.streams = declarations.fields.declarations();
    if (purpose != Purpose::TestOneUnit) unit.wires = declarations.wires;
    unit.fromSources = declarations.fields.fromSources();
    unit.isTransactional = dynamic_cast<const ITransactionalOutput*>(instance.get()) != nullptr ||
                           dynamic_cast<const ICommittingInput*>(instance.get()) != nullptr;
    unit.state = declarations.state;
    unit.hasKeyedState =
        std::ranges::count(unit.state.entries(), StateDeclarer::Kind::Keyed, &StateDeclarer::Entry::kind) > 0;
    if (!unit.fromSources) checkStreams(unit);
    checkState(unit);
  } catch (const std::exception& error) {
    complain("unit '{}': {}", name, error.what());
    unit.failedToDeclare = unit.hasMistake = true;
  }
}

void Draft::checkStreams(const Unit& unit) {
  std::set<std::string> streams;
  for (const auto& [stream, fields, keys, isDirect] : unit.streams) {
    const std::string where = fmt::format("stream '{}' of unit '{}'", stream, unit.definition->name);
    if (!streams.insert(stream).second) complain("{} is declared twice", where);
    if (stream == kDeadLetters) complain("{} has a name that the engine keeps for itself", where);
    if (!isPrintableName(stream)) complain("{} needs a name of 1 to {} printable bytes", where, limits::kNameBytes);
    if (fields.empty() || fields.size() > limits::kFieldsPerStream) {
      complain("{} has {} fields; the limit is 1 to {}", where, fields.size(), limits::kFieldsPerStream);
    }
    std::set<std::string> seen;
    for (const std::string& field : fields) {
      if (!seen.insert(field).second) complain("{} has two fields named '{}'", where, field);
    }
    for (const int key : keys) {
      if (key < 0 || static_cast<std::size_t>(key) >= fields.size()) {
        complain("{} has the key index {}, but its fields, from 0, are {}", where, key, join(fields));
      }
    }
  }
}

void Draft::checkState(const Unit& unit) {
  const std::string& name = unit.definition->name;
  if (unit.definition->isInput && unit.hasKeyedState)
    complain("input '{}' declares keyed state, but it receives no keys", name);
  std::set<std::string> names;
  std::set<std::pair<void*, std::string>> members;
  for (const StateDeclarer::Entry& entry : unit.state.entries()) {
    if (!names.insert(entry.name).second) complain("unit '{}' declares the state '{}' twice", name, entry.name);
    if (!members.emplace(entry.target, entry.form).second)
      complain("unit '{}' declares the member of '{}' under two names", name, entry.name);
  }
}

void Draft::checkConnections() {
  if (std::ranges::none_of(units_, [](const Unit& unit) { return unit.definition->isInput; })) {
    complain("it has no input, such as setInput adds");
  }
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    const bool isInput = units_[unit].definition->isInput;
    if (units_[unit].hasMistake || std::ranges::count(edges_, unit, isInput ? &Edge::from : &Edge::to) > 0) continue;
    complain("{} '{}' is not connected: {}; use addOutputTo or a grouping", isInput ? "input" : "output", nameOf(unit),
             isInput ? "nothing reads it" : "nothing feeds it");
  }
}

void Draft::sort() {
  std::vector<std::size_t> path;
  std::vector<bool> placed(units_.size());
  const std::function<void(std::size_t)> place = [&](std::size_t unit) {
    if (placed[unit]) return;
    if (const auto again = std::ranges::find(path, unit); again != path.end()) {
      std::string cycle = nameOf(unit);
      for (auto step = path.end(); step != again;) cycle += " -> " + nameOf(*--step);
      complain("these units form a cycle: {}", cycle);
      return;
    }
    path.push_back(unit);
    for (const Edge& edge : edges_) {
      if (edge.to == unit) place(edge.from);
    }
    path.pop_back();
    placed[unit] = true;
    order_.push_back(unit);
  };
  for (std::size_t unit = 0; unit < units_.size(); ++unit) place(unit);
}

}  // namespace millrace
