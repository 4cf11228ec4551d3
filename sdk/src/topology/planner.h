#pragma once

#include <millrace/topology_builder.h>

#include <optional>
#include <string>

#include "proto/plan.pb.h"

namespace millrace {

/// What the command line changes in a topology.
struct Overrides {
  std::optional<std::string> name;
  std::optional<int> slaves;
  Config config;
};

/// Checks a topology and describes it. Throws an `Error` that lists every problem.
pb::Plan makePlan(const TopologyBuilder& builder, const Overrides& overrides);

/// Throws unless `builder` has the units, streams and edges of `submitted`.
void checkSameGraph(const TopologyBuilder& builder, const pb::Plan& submitted);

/// The topology's settings with the unit's own on top.
Config configOf(const pb::Plan& plan, const pb::UnitPlan& unit);

}  // namespace millrace
