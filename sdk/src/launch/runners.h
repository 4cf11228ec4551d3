#pragma once

#include <millrace/topology_builder.h>

#include "launch/run_options.h"
#include "proto/plan.pb.h"

// What `submit` can come to. Each that returns gives the exit status.
namespace millrace {

int runLocally(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options);

int runRemotely(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options);

int runCrashTest(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options);

/// Whether a slave started this process.
bool isSlavesWorker();
/// The topology in which this process crashed before it executed its program anew, or an empty string.
std::string crashedTopology();

[[noreturn]] void runAsWorker(const TopologyBuilder& builder);

}  // namespace millrace
