// How a draft resolves its edges.
#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "topology/draft.h"

namespace millrace {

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
  complain("unit '{}' is wired to the unknown unit '{}'; the units are {}{}", nameOf(asker), name, join(known),
           suggestion(name, known));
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

void Draft::addLinks(std::size_t unit, std::vector<Link>& links) {
  for (const Declarations::Wire& wire : units_[unit].wires) {
    const auto to = wire.unitClass != nullptr ? findClass(unit, *wire.unitClass) : findUnit(unit, wire.unit);
    if (to) links.push_back({unit, *to, wire.stream, std::nullopt, {}});
  }
  for (const UnitDefinition::Subscription& subscription : units_[unit].definition->subscriptions) {
    if (const auto from = findUnit(unit, subscription.unit))
      links.push_back({*from, unit, subscription.stream, subscription.grouping, subscription.keys});
  }
}

const FieldsDeclarer::Declaration* Draft::findStream(const Link& link) {
  if (link.stream == kDeadLetters) offerDeadLetters(link.from);
  const std::vector<FieldsDeclarer::Declaration>& streams = units_[link.from].streams;
  const auto stream = std::ranges::find(streams, link.stream, &FieldsDeclarer::Declaration::stream);
  return stream == streams.end() ? nullptr : &*stream;
}

std::vector<EdgeInfo> Draft::sourcesOf(std::size_t unit, const std::vector<Link>& links) {
  std::vector<EdgeInfo> sources;
  for (const Link& link : links) {
    if (link.to != unit) continue;
    const FieldsDeclarer::Declaration* stream = findStream(link);
    if (stream == nullptr) return {};
    sources.push_back({nameOf(link.from), link.stream, nameOf(unit), link.grouping.value_or(Grouping::Fields),
                       stream->fields, link.keys, stream->keys});
    if (units_[unit].definition->followsSource) units_[unit].tasks = units_[link.from].tasks;
  }
  return sources;
}

void Draft::declareFromSources(const std::vector<Link>& links) {
  // Each round settles at least one more unit of a row of such units.
  for (bool declaredAny = true; std::exchange(declaredAny, false);) {
    for (std::size_t index = 0; index < units_.size(); ++index) {
      Unit& unit = units_[index];
      const std::vector<EdgeInfo> sources =
          unit.fromSources && !unit.hasMistake ? sourcesOf(index, links) : std::vector<EdgeInfo>();
      if (sources.empty()) continue;
      FieldsDeclarer declarer;
      try {
        std::exchange(unit.fromSources, nullptr)(sources, declarer);
      } catch (const std::exception& error) {
        complain("unit '{}' {}", nameOf(index), error.what());
        unit.failedToDeclare = unit.hasMistake = true;
      }
      // Dead letters that were offered meanwhile are offered again.
      std::erase_if(unit.streams, [](const auto& stream) { return stream.stream == kDeadLetters; });
      unit.streams.insert(unit.streams.end(), declarer.declarations().begin(), declarer.declarations().end());
      checkStreams(unit);
      declaredAny = true;
    }
  }
  // What keeps the others from knowing their sources is reported where it is.
  for (Unit& unit : units_) unit.failedToDeclare |= unit.fromSources != nullptr;
}

std::vector<std::uint32_t> Draft::findKeys(const Link& link, const FieldsDeclarer::Declaration& stream) {
  std::vector<std::uint32_t> keys;
  for (const std::string& key : link.keys) {
    const auto field = std::ranges::find(stream.fields, key);
    if (field == stream.fields.end()) {
      complain("unit '{}' groups by the unknown field '{}'; stream '{}' of unit '{}' has {}{}", nameOf(link.to), key,
               stream.stream, nameOf(link.from), join(stream.fields), suggestion(key, stream.fields));
    }
    keys.push_back(static_cast<std::uint32_t>(field - stream.fields.begin()));
  }
  if (keys.empty()) keys.assign(stream.keys.begin(), stream.keys.end());
  if (keys.empty()) {
    keys.resize(stream.fields.size());
    std::iota(keys.begin(), keys.end(), 0);
  }
  return keys;
}

void Draft::addEdge(const Link& link) {
  Unit& from = units_[link.from];
  Unit& to = units_[link.to];
  const std::string source = fmt::format("stream '{}' of unit '{}'", link.stream, nameOf(link.from));
  if (to.definition->isInput) complain("'{}' is an input, so '{}' cannot feed it", nameOf(link.to), nameOf(link.from));
  const FieldsDeclarer::Declaration* stream = findStream(link);
  if (stream == nullptr) {
    if (!from.failedToDeclare) {
      std::vector<std::string> known(from.streams.size());
      std::ranges::transform(from.streams, known.begin(), &FieldsDeclarer::Declaration::stream);
      complain("unit '{}' reads the stream '{}', which unit '{}' does not declare; it has {}{}", nameOf(link.to),
               link.stream, nameOf(link.from), known.empty() ? "none" : join(known), suggestion(link.stream, known));
    }
    from.hasMistake = to.hasMistake = true;
    return;
  }
  Edge edge{link.from, static_cast<std::size_t>(stream - from.streams.data()), link.to,
            link.grouping.value_or(stream->isDirect ? Grouping::Direct : Grouping::Fields), findKeys(link, *stream)};
  if (stream->isDirect != (edge.grouping == Grouping::Direct)) {
    complain("{} is {}", source,
             stream->isDirect ? fmt::format("direct, so unit '{}' must read it with a direct grouping", nameOf(link.to))
                              : fmt::format("not declared direct, so unit '{}' cannot read it with a direct grouping",
                                            nameOf(link.to)));
  }
  for (const Edge& other : edges_) {
    if (other.to != link.to) continue;
    if (other.from == link.from && other.stream == edge.stream) {
      complain("unit '{}' is wired twice to {}, and would get each tuple twice", nameOf(link.to), source);
    } else if (to.hasKeyedState && other.grouping == Grouping::Fields && edge.grouping == Grouping::Fields &&
               other.keys.size() != edge.keys.size()) {
      complain("unit '{}' has keyed state, but its key from '{}' has {} and its key from '{}' has {}", nameOf(link.to),
               nameOf(other.from), counted(other.keys.size(), "field"), nameOf(link.from), edge.keys.size());
    }
  }
  edges_.push_back(std::move(edge));
}

}  // namespace millrace
