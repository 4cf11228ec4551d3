#pragma once

#include <string>

#include "proto/master.pb.h"

// For people. Each ends with a line feed.
namespace millrace {

std::string slavesAsText(const pb::Reply& reply);
std::string topologiesAsText(const pb::Reply& reply);
std::string statusAsText(const pb::TopologyView& view);

}  // namespace millrace
