#pragma once

#include <millrace/topology_builder.h>

#include "launch/run_options.h"
#include "proto/plan.pb.h"

// The three things that `submit` can come to. The first two return the exit status.
namespace millrace {

int runLocally(const TopologyBuilder& builder, const pb::Plan& plan);

int runRemotely(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options);

[[noreturn]] void runAsWorker(const TopologyBuilder& builder);

}  // namespace millrace
