#pragma once

#include <millrace/topology_builder.h>

#include <optional>
#include <string>
#include <vector>

#include "client/cluster_location.h"
#include "topology/planner.h"

namespace millrace {

/// What the engine's own flags ask for.
struct RunOptions {
  std::optional<Mode> mode;
  ClusterLocation cluster;
  Overrides overrides;
  bool detach = false;
  bool showStatus = false;
  bool crashTest = false;
  /// Units that the crash test may run.
  std::vector<std::string> crashTestAllowed;
  /// The whole command line but the program's name, for the workers.
  std::vector<std::string> arguments;
};

}  // namespace millrace
