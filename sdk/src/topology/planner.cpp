#include "topology/planner.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "topology/draft.h"
#include "topology/guarantee.h"
#include "topology/layout.h"
#include "topology/settings.h"
#include "topology/time_graph.h"

namespace millrace {
namespace {

void describeUnit(const Draft::Unit& unit, pb::UnitPlan& plan) {
  plan.set_name(unit.definition->name);
  plan.set_is_input(unit.definition->isInput);
  plan.set_tasks(static_cast<std::uint32_t>(unit.tasks));
  plan.set_no_chain(!unit.definition->chained || unit.state.isInBackground());
  plan.set_works_in_background(unit.state.isInBackground());
  plan.set_has_keyed_state(unit.hasKeyedState);
  plan.set_declares_state(unit.state.isDeclared());
  plan.set_can_replay(plan.is_input() && unit.state.isDeclared() && unit.state.canReplay());
  plan.set_is_reliable(plan.is_input() && unit.state.isReliable());
  plan.set_is_transactional(unit.isTransactional);
  if (unit.definition->tickPeriod)
    plan.set_tick_nanos(static_cast<std::uint64_t>(unit.definition->tickPeriod->count()));
  plan.set_is_bounded(unit.state.isBounded());
  plan.set_caveat(unit.state.caveat());
  plan.set_uses_event_time(unit.state.isInEventTime());
  plan.set_follows_source(unit.definition->followsSource);
  plan.set_reads_table(unit.definition->readsTable);
  if (unit.definition->isWithoutEventTime) {
    plan.mutable_event_time()->set_is_absent(true);
  } else if (const std::optional<EventTime>& time = unit.definition->eventTime) {
    plan.mutable_event_time()->set_field(time->field);
    plan.mutable_event_time()->set_disorder_micros(time->disorder.count());
    plan.mutable_event_time()->set_idle_millis(time->idleAfter.count());
    plan.mutable_event_time()->set_lead_millis(time->maxLead.count());
  }
  plan.set_slave_label(unit.definition->slaveLabel);
  for (const StateDeclarer::Entry& entry : unit.state.entries()) {
    pb::StatePlan& state = *plan.add_states();
    state.set_name(entry.name);
    state.set_kind(static_cast<pb::StatePlan::Kind>(entry.kind));
    state.set_type(entry.form);
    state.set_can_hand_over(entry.handOver != nullptr);
  }
  storeConfig(unit.options, *plan.mutable_config());
  for (const FieldsDeclarer::Declaration& declared : unit.streams) {
    pb::StreamPlan& stream = *plan.add_streams();
    stream.set_name(declared.stream);
    stream.set_is_direct(declared.isDirect);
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

std::vector<std::string> shapeOf(const pb::Plan& plan, bool countTasks) {
  std::vector<std::string> facts;
  for (const pb::UnitPlan& unit : plan.units()) {
    facts.push_back(fmt::format("{} '{}'{}", unit.is_input() ? "input" : "output", unit.name(),
                                countTasks ? " with " + counted(unit.tasks(), "task") : ""));
    for (const pb::StatePlan& state : unit.states()) {
      facts.push_back(fmt::format("{}state '{}' of type {} in '{}'",
                                  state.kind() == pb::StatePlan::KEYED ? "keyed " : "", state.name(), state.type(),
                                  unit.name()));
    }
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

}  // namespace

void refuseTopology(const std::string& name, const std::vector<std::string>& problems) {
  if (!problems.empty()) fail("topology '{}' is invalid:\n  - {}", name, join(problems, "\n  - "));
}

pb::Plan makePlan(const TopologyBuilder& builder, const Overrides& overrides) {
  const std::string name = overrides.name.value_or(builder.name());
  const int slaves = overrides.slaves.value_or(builder.slaves());
  const Draft draft(builder, overrides.testsOneUnit ? Draft::Purpose::TestOneUnit : Draft::Purpose::Submit);
  std::vector<std::string> problems = draft.problems();
  if (const auto problem = checkTopologyName(name)) problems.push_back(*problem);
  if (slaves < 0) problems.push_back(fmt::format("it asks for {} slaves", slaves));
  const auto refuse = [&](std::vector<std::string> found) {
    if (builder.locateProblem) std::ranges::transform(found, found.begin(), builder.locateProblem);
    refuseTopology(name, found);
  };
  refuse(problems);

  pb::Plan plan = describeGraph(draft);
  plan.set_name(name);
  plan.set_slaves(static_cast<std::uint32_t>(slaves));
  Config config = builder.config();
  for (const auto& [key, value] : overrides.config.entries()) config.put(key, value);
  storeConfig(config, *plan.mutable_config());
  refuse(checkLimits(plan));
  refuse(settings::check(plan));
  refuse(TimeGraph(Layout(plan)).problems());
  plan.set_state_dir(overrides.stateDir);
  refuse(decideGuarantee(plan, overrides.guarantee ? overrides.guarantee : builder.guarantee()));
  return plan;
}

void checkSameGraph(const TopologyBuilder& builder, const pb::Plan& submitted) {
  const Draft draft(builder, Draft::Purpose::Compare, submitted);
  refuseTopology(submitted.name(), draft.problems());
  const std::string differences = compareGraphs(submitted, "the submitter", describeGraph(draft), "the worker", false);
  if (differences.empty()) return;
  fail("main built another graph in the worker than in the submitter; it may depend only on its arguments:{}",
       differences);
}

std::string compareGraphs(const pb::Plan& first, std::string_view firstName, const pb::Plan& second,
                          std::string_view secondName, bool countTasks) {
  std::string differences;
  const auto addMissing = [&](const pb::Plan& from, std::string_view name, const pb::Plan& other) {
    const std::vector<std::string> others = shapeOf(other, countTasks);
    for (const std::string& fact : shapeOf(from, countTasks)) {
      if (!std::ranges::binary_search(others, fact)) differences += fmt::format("\n  - only {} has the {}", name, fact);
    }
  };
  addMissing(first, firstName, second);
  addMissing(second, secondName, first);
  return differences;
}

void storeConfig(const Config& config, google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  settings.Clear();
  for (const auto& [key, value] : config.entries()) {
    pb::Setting& setting = *settings.Add();
    setting.set_key(key);
    setting.set_value(value);
  }
}

Config configOf(const pb::Plan& plan, const pb::UnitPlan& unit) {
  Config config;
  for (const auto* settings : {&plan.config(), &unit.config()}) {
    for (const pb::Setting& setting : *settings) config.put(setting.key(), setting.value());
  }
  return config;
}

}  // namespace millrace
