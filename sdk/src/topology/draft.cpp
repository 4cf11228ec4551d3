#include "topology/draft.h"

#include <millrace/limits.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "base/text.h"

namespace millrace {
namespace {

bool isGoodName(const std::string& name) {
  return !name.empty() && name.size() <= limits::kNameBytes && printable(name) == name;
}

}  // namespace

Draft::Draft(const TopologyBuilder& builder, Purpose purpose) {
  for (const UnitDefinition& unit : builder.units()) addUnit(unit.data(), purpose);
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    for (const Declarations::Wire& wire : units_[unit].wires) {
      const auto to = wire.unitClass != nullptr ? findClass(unit, *wire.unitClass) : findUnit(unit, wire.unit);
      if (to) addEdge(unit, *to, {nameOf(unit), wire.stream, Grouping::Fields, {}});
    }
    for (const UnitDefinition::Subscription& subscription : units_[unit].definition->subscriptions) {
      if (const auto from = findUnit(unit, subscription.unit)) addEdge(*from, unit, subscription);
    }
  }
  checkConnections();
  sort();
}

void Draft::addUnit(const UnitDefinition::Data& definition, Purpose purpose) {
  const std::string& name = definition.name;
  const bool isDuplicate = std::ranges::any_of(units_, [&](const Unit& unit) { return unit.definition->name == name; });
  if (isDuplicate) complain("two units are named '{}'; give each its own name in setInput or setOutput", name);
  if (!isGoodName(name)) {
    complain("the unit name '{}' must have 1 to {} bytes and no control characters", name, limits::kNameBytes);
  }
  if (purpose == Purpose::Submit && (definition.tasks < 1 || definition.tasks > limits::kTasksPerUnit)) {
    complain("unit '{}' has {} tasks; the limit is 1 to {}", name, definition.tasks, limits::kTasksPerUnit);
  }
  Unit& unit = units_.emplace_back();
  unit.definition = &definition;
  unit.hasMistake = isDuplicate;
  try {
    const std::unique_ptr<IUnit> instance = definition.make();
    if (purpose == Purpose::Submit) instance->declareOptions(unit.options);
    for (const auto& [key, value] : definition.config.entries()) unit.options.put(key, value);
    const Declarations declarations(*instance);
    unit.streams = declarations.fields.declarations();
    unit.wires = declarations.wires;
    unit.state = declarations.state;
    unit.hasKeyedState =
        std::ranges::count(unit.state.entries(), StateDeclarer::Kind::Keyed, &StateDeclarer::Entry::kind) > 0;
    checkStreams(unit);
    checkState(unit);
  } catch (const std::exception& error) {
    complain("unit '{}': {}", name, error.what());
    unit.hasMistake = true;
  }
}

void Draft::checkStreams(const Unit& unit) {
  std::set<std::string> streams;
  for (const auto& [stream, fields, keys] : unit.streams) {
    const std::string where = fmt::format("stream '{}' of unit '{}'", stream, unit.definition->name);
    if (!streams.insert(stream).second) complain("{} is declared twice", where);
    if (stream == kDeadLetters) complain("{} has a name that the engine keeps for itself", where);
    if (!isGoodName(stream)) complain("{} needs a name of 1 to {} printable bytes", where, limits::kNameBytes);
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

void Draft::offerDeadLetters(std::size_t unit) {
  std::vector<FieldsDeclarer::Declaration>& streams = units_[unit].streams;
  if (units_[unit].definition->isInput ||
      std::ranges::count(streams, kDeadLetters, &FieldsDeclarer::Declaration::stream) > 0)
    return;
  streams.push_back({std::string(kDeadLetters), {"unit", "source", "tuple", "error"}, {}});
}

std::optional<std::size_t> Draft::findUnit(std::size_t asker, const std::string& name) {
  std::vector<std::string> known;
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    if (nameOf(unit) == name) return unit;
    known.push_back(nameOf(unit));
  }
  complain("unit '{}' is wired to the unknown unit '{}'; the units are {}", nameOf(asker), name, join(known));
  units_[asker].hasMistake = true;
  return std::nullopt;
}

std::optional<std::size_t> Draft::findClass(std::size_t asker, const std::type_info& unitClass) {
  std::vector<std::size_t> matches;
  for (std::size_t unit = 0; unit < units_.size(); ++unit) {
    if (*units_[unit].definition->unitClass == unitClass) matches.push_back(unit);
  }
  if (matches.size() == 1) return matches.front();
  complain("unit '{}' sends to the class {}, {}", nameOf(asker), TopologyBuilder::nameOf(unitClass),
           matches.empty() ? "which is not in the topology; add it with setOutput"
                           : "which serves as several units; use addOutputTo(\"name\")");
  units_[asker].hasMistake = true;
  for (const std::size_t unit : matches) units_[unit].hasMistake = true;
  return std::nullopt;
}

void Draft::addEdge(std::size_t from, std::size_t to, const UnitDefinition::Subscription& subscription) {
  if (subscription.stream == kDeadLetters) offerDeadLetters(from);
  const std::vector<FieldsDeclarer::Declaration>& streams = units_[from].streams;
  const auto stream = std::ranges::find(streams, subscription.stream, &FieldsDeclarer::Declaration::stream);
  if (units_[to].definition->isInput) complain("'{}' is an input, so '{}' cannot feed it", nameOf(to), nameOf(from));
  if (stream == streams.end()) {
    if (!units_[from].hasMistake) {
      complain("unit '{}' reads the stream '{}', which unit '{}' does not declare in declareOutputFields", nameOf(to),
               subscription.stream, nameOf(from));
    }
    units_[from].hasMistake = units_[to].hasMistake = true;
    return;
  }
  Edge edge{from, static_cast<std::size_t>(stream - streams.begin()), to, subscription.grouping, {}};
  for (const std::string& key : subscription.keys) {
    const auto field = std::ranges::find(stream->fields, key);
    if (field == stream->fields.end()) {
      complain("unit '{}' groups by the unknown field '{}'; stream '{}' of unit '{}' has {}", nameOf(to), key,
               stream->stream, nameOf(from), join(stream->fields));
    }
    edge.keys.push_back(static_cast<std::uint32_t>(field - stream->fields.begin()));
  }
  if (edge.keys.empty()) edge.keys.assign(stream->keys.begin(), stream->keys.end());
  if (edge.keys.empty()) {
    edge.keys.resize(stream->fields.size());
    std::iota(edge.keys.begin(), edge.keys.end(), 0);
  }
  for (const Edge& other : edges_) {
    if (other.to != to) continue;
    if (other.from == from && other.stream == edge.stream) {
      complain("unit '{}' is wired twice to stream '{}' of unit '{}', and would get each tuple twice", nameOf(to),
               stream->stream, nameOf(from));
    } else if (units_[to].hasKeyedState && other.keys.size() != edge.keys.size()) {
      complain("unit '{}' has keyed state, but its key from '{}' has {} and its key from '{}' has {}", nameOf(to),
               nameOf(other.from), counted(other.keys.size(), "field"), nameOf(from), edge.keys.size());
    }
  }
  edges_.push_back(std::move(edge));
}

void Draft::checkConnections() {
  if (std::ranges::none_of(units_, [](const Unit& unit) { return unit.definition->isInput; })) {
    complain("it has no input; add one with setInput");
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
