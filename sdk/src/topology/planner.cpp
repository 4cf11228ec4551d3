#include "topology/planner.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "topology/draft.h"
#include "topology/layout.h"
#include "topology/settings.h"

namespace millrace {
namespace {

void store(const Config& config, google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  for (const auto& [key, value] : config.entries()) {
    pb::Setting& setting = *settings.Add();
    setting.set_key(key);
    setting.set_value(value);
  }
}

void describeUnit(const Draft::Unit& unit, pb::UnitPlan& plan) {
  plan.set_name(unit.definition->name);
  plan.set_is_input(unit.definition->isInput);
  plan.set_tasks(static_cast<std::uint32_t>(unit.definition->tasks));
  plan.set_no_chain(!unit.definition->chained);
  plan.set_has_keyed_state(unit.hasKeyedState);
  store(unit.options, *plan.mutable_config());
  for (const FieldsDeclarer::Declaration& declared : unit.streams) {
    pb::StreamPlan& stream = *plan.add_streams();
    stream.set_name(declared.stream);
    for (const std::string& field : declared.fields) stream.add_fields(field);
  }
}

pb::Plan describeGraph(const Draft& draft) {
  pb::Plan plan;
  std::vector<std::uint32_t> position(draft.units().size());
  for (const std::size_t unit : draft.order()) {
    position[unit] = static_cast<std::uint32_t>(plan.units_size());
    describeUnit(draft.units()[unit], *plan.add_units());
  }
  for (const Draft::Edge& drafted : draft.edges()) {
    pb::EdgePlan& edge = *plan.add_edges();
    edge.set_from_unit(position[drafted.from]);
    edge.set_to_unit(position[drafted.to]);
    edge.set_stream(static_cast<std::uint32_t>(drafted.stream));
    edge.set_grouping(static_cast<pb::Grouping>(drafted.grouping));
    edge.mutable_keys()->Assign(drafted.keys.begin(), drafted.keys.end());
  }
  return plan;
}

/// One line for each fact that a worker's graph must share with the submitted one.
std::vector<std::string> shapeOf(const pb::Plan& plan) {
  std::vector<std::string> facts;
  for (const pb::UnitPlan& unit : plan.units()) {
    facts.push_back(fmt::format("{} '{}'{}", unit.is_input() ? "input" : "output", unit.name(),
                                unit.has_keyed_state() ? " with keyed state" : ""));
    for (const pb::StreamPlan& stream : unit.streams()) {
      facts.push_back(fmt::format("stream '{}' ({}) of '{}'", stream.name(), join(stream.fields()), unit.name()));
    }
  }
  for (const pb::EdgePlan& edge : plan.edges()) {
    const pb::UnitPlan& from = plan.units(static_cast<int>(edge.from_unit()));
    const pb::StreamPlan& stream = from.streams(static_cast<int>(edge.stream()));
    std::vector<std::string> keys;
    for (const std::uint32_t key : edge.keys()) keys.push_back(stream.fields(static_cast<int>(key)));
    facts.push_back(fmt::format("edge from stream '{}' of '{}' to '{}' ({}, key {})", stream.name(), from.name(),
                                plan.units(static_cast<int>(edge.to_unit())).name(), pb::Grouping_Name(edge.grouping()),
                                join(keys)));
  }
  std::ranges::sort(facts);
  return facts;
}

void refuse(const std::string& name, const std::vector<std::string>& problems) {
  if (!problems.empty()) fail("topology '{}' is invalid:\n  - {}", name, join(problems, "\n  - "));
}

}  // namespace

pb::Plan makePlan(const TopologyBuilder& builder, const Overrides& overrides) {
  const std::string name = overrides.name.value_or(builder.name());
  const int slaves = overrides.slaves.value_or(builder.slaves());
  const Draft draft(builder, Draft::Purpose::Submit);
  std::vector<std::string> problems = draft.problems();
  if (const auto problem = checkTopologyName(name)) problems.push_back(*problem);
  if (slaves < 0) problems.push_back(fmt::format("it asks for {} slaves", slaves));
  refuse(name, problems);

  pb::Plan plan = describeGraph(draft);
  plan.set_name(name);
  plan.set_slaves(static_cast<std::uint32_t>(slaves));
  Config config = builder.config();
  for (const auto& [key, value] : overrides.config.entries()) config.put(key, value);
  store(config, *plan.mutable_config());
  refuse(name, checkLimits(plan));
  refuse(name, settings::check(plan));
  return plan;
}

void checkSameGraph(const TopologyBuilder& builder, const pb::Plan& submitted) {
  const Draft draft(builder, Draft::Purpose::Compare);
  refuse(submitted.name(), draft.problems());
  const std::vector<std::string> here = shapeOf(describeGraph(draft));
  const std::vector<std::string> there = shapeOf(submitted);
  std::vector<std::string> differences;
  for (const std::string& fact : there) {
    if (!std::ranges::binary_search(here, fact)) differences.push_back("only the submitter has the " + fact);
  }
  for (const std::string& fact : here) {
    if (!std::ranges::binary_search(there, fact)) differences.push_back("only the worker has the " + fact);
  }
  if (differences.empty()) return;
  fail("main built another graph in the worker than in the submitter; it may depend only on its arguments:\n  - {}",
       join(differences, "\n  - "));
}

Config configOf(const pb::Plan& plan, const pb::UnitPlan& unit) {
  Config config;
  for (const auto* settings : {&plan.config(), &unit.config()}) {
    for (const pb::Setting& setting : *settings) config.put(setting.key(), setting.value());
  }
  return config;
}

}  // namespace millrace
