#pragma once

#include <string>

#include "proto/master.pb.h"

// Each ends with a line feed.
namespace millrace::cli {

std::string slavesAsJson(const pb::Reply& reply);
std::string topologiesAsJson(const pb::Reply& reply);
std::string statusAsJson(const pb::TopologyView& view);

}  // namespace millrace::cli
