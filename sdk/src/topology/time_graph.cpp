#include "topology/time_graph.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace millrace {

TimeGraph::TimeGraph(const Layout& layout)
    : layout_(layout),
      inputs_(layout.unitCount()),
      carriesTime_(layout.unitCount()),
      peers_(layout.unitCount()),
      tables_(layout.unitCount()) {
  for (UnitId unit = 0; unit < layout.unitCount(); ++unit) {
    if (layout.unit(unit).is_input()) inputs_[unit].insert(unit);
    std::set<UnitId> tables;
    for (const EdgeId id : layout.edgesInto(unit)) {
      const UnitId from = layout.edge(id).from_unit();
      inputs_[unit].insert(inputs_[from].begin(), inputs_[from].end());
      if (layout.unit(unit).reads_table() && layout.edge(id).grouping() == pb::ALL && isBounded(from))
        tables = inputs_[from];
    }
    for (const UnitId input : inputs_[unit]) {
      if (layout.unit(unit).uses_event_time()) peers_[input].insert(inputs_[unit].begin(), inputs_[unit].end());
      if (!tables.contains(input)) tables_[input].insert(tables.begin(), tables.end());
    }
  }
  // So that no two wait for each other, none waits for one that waits itself.
  const std::vector<std::set<UnitId>> wanted = tables_;
  for (std::set<UnitId>& tables : tables_) std::erase_if(tables, [&](UnitId table) { return !wanted[table].empty(); });
  // Nor does a table keep in step with those that wait for its end.
  for (const std::set<UnitId>& tables : tables_) {
    for (const UnitId table : tables) peers_[table].clear();
  }
  for (UnitId unit = layout.unitCount(); unit-- > 0;) {
    carriesTime_[unit] =
        layout.unit(unit).uses_event_time() || std::ranges::any_of(layout.edgesFrom(unit), [&](EdgeId id) -> bool {
          return carriesTime_[layout.edge(id).to_unit()];
        });
  }
}

bool TimeGraph::isBounded(UnitId unit) const {
  return std::ranges::all_of(inputs_[unit], [&](UnitId input) { return layout_.unit(input).is_bounded(); });
}

std::vector<std::string> TimeGraph::problems() const {
  std::vector<std::string> problems;
  for (UnitId id = 0; id < layout_.unitCount(); ++id) {
    const pb::UnitPlan& unit = layout_.unit(id);
    const pb::EventTimePlan& time = unit.event_time();
    std::vector<std::string> fields;
    for (const pb::StreamPlan& stream : unit.streams())
      fields.insert(fields.end(), stream.fields().begin(), stream.fields().end());
    if (!unit.is_input() && unit.has_event_time()) {
      problems.push_back(fmt::format("unit '{}' is an output; eventTime is for the inputs that feed it", unit.name()));
    } else if (!time.field().empty() && std::ranges::count(fields, time.field()) == 0) {
      problems.push_back(fmt::format("input '{}' has no field '{}' to take its event time from{}", unit.name(),
                                     time.field(), suggestion(time.field(), fields)));
    } else if (std::min({time.disorder_micros(), time.idle_millis(), time.lead_millis()}) < 0 ||
               std::max(time.idle_millis(), time.lead_millis()) > INT64_MAX / 1000000) {
      problems.push_back(
          fmt::format("input '{}' has a duration in its eventTime that is negative or centuries long", unit.name()));
    } else if (unit.is_input() && carriesTime(id) && !unit.is_bounded() && !unit.has_event_time()) {
      problems.push_back(
          fmt::format("input '{}' may never end, so what follows it in event time must know how far its tuples can be "
                      "out of order: add "
                      ".eventTime({{\"FIELD\", 5s}}), or .withoutEventTime() if they have none. If it does end, add "
                      "state.bounded() to its declareState. In YAML, add event-time: {{field: FIELD, disorder: 5s}}, "
                      "or event-time: none",
                      unit.name()));
    }
  }
  return problems;
}

}  // namespace millrace
