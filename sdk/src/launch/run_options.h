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
  bool servesDashboard = false;
  std::string savepoint;
  /// Units that start empty, in a run from a savepoint or an upgrade.
  std::vector<std::string> dropped;
  /// Takes the submission, in place of the master.
  std::string requestFile;
  /// Units that the crash test may run.
  std::vector<std::string> crashTestAllowed;
  /// The whole command line but the program's name, for the workers.
  std::vector<std::string> arguments;
};

}  // namespace millrace
