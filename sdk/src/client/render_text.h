#pragma once

#include <string>

#include "proto/master.pb.h"

// For people. Each ends with a line feed.
namespace millrace {

std::string slavesAsText(const pb::Reply& reply);
std::string topologiesAsText(const pb::Reply& reply);
/// How many tuples were late, and where those are that nothing read. Empty if none was.
std::string describeLate(const pb::TopologyView& view);
/// A time, `none` or `end`.
std::string watermarkOf(const pb::UnitCounters& counters);
std::string statusAsText(const pb::TopologyView& view);

}  // namespace millrace
