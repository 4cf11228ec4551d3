#pragma once

#include <millrace/topology_builder.h>

#include <optional>
#include <string>
#include <vector>

#include "proto/plan.pb.h"

namespace millrace {

/// What the command line changes in a topology.
struct Overrides {
  std::optional<std::string> name;
  std::optional<int> slaves;
  std::optional<Guarantee> guarantee;
  /// Absolute, or empty.
  std::string stateDir;
  Config config;
  /// Passes over what the units wire in `toOutput`.
  bool testsOneUnit = false;
};

/// Checks a topology and describes it. Throws an `Error` that lists every problem.
pb::Plan makePlan(const TopologyBuilder& builder, const Overrides& overrides);

/// Throws if there are any problems.
void refuseTopology(const std::string& name, const std::vector<std::string>& problems);

/// Throws unless `builder` has the units, streams and edges of `submitted`.
void checkSameGraph(const TopologyBuilder& builder, const pb::Plan& submitted);

/// A line for each difference in units, streams, edges and state, with a line feed before it; and with `countTasks` for
/// each in the number of tasks.
std::string compareGraphs(const pb::Plan& first, std::string_view firstName, const pb::Plan& second,
                          std::string_view secondName, bool countTasks);

void storeConfig(const Config& config, google::protobuf::RepeatedPtrField<pb::Setting>& settings);

/// The topology's settings with the unit's own on top.
Config configOf(const pb::Plan& plan, const pb::UnitPlan& unit);

}  // namespace millrace
