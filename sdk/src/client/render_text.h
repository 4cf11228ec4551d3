#pragma once

#include <optional>
#include <string>

#include "proto/master.pb.h"

// For people. Each ends with a line feed.
namespace millrace {

std::string slavesAsText(const pb::Reply& reply);
std::string mastersAsText(const pb::Reply& reply);
std::string topologiesAsText(const pb::Reply& reply);
/// How many tuples were late, and where those are that nothing read. Empty if none was.
std::string describeLate(const pb::TopologyView& view);
/// A time, `none` or `end`.
std::string watermarkOf(const pb::UnitCounters& counters);
/// How far it is behind the system's clock, if it is a time.
std::optional<std::int64_t> watermarkLagMillis(const pb::UnitCounters& counters);
/// Over the last few seconds while it runs, and otherwise over its last attempt.
pb::Load loadOf(const pb::UnitView& unit);
std::string statusAsText(const pb::TopologyView& view);
/// One screen of `millrace top` for one topology.
std::string loadsAsText(const pb::TopologyView& view);

}  // namespace millrace
