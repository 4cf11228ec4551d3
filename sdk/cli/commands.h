#pragma once

#include <string>

#include "client/cluster_location.h"

namespace millrace::cli {

/// What the command line gave. Each command reads the part that its flags can set.
struct Arguments {
  ClusterLocation cluster;
  std::string topology;
  bool json = false;
  bool force = false;
  bool follow = false;
  int slaves = 2;
};

// Each returns the exit status, or throws.
int up(const Arguments& arguments);
int down(const Arguments& arguments);
int listSlaves(const Arguments& arguments);
int listTopologies(const Arguments& arguments);
int showStatus(const Arguments& arguments);
int waitForEnd(const Arguments& arguments);
int showLogs(const Arguments& arguments);
int killTopology(const Arguments& arguments);

}  // namespace millrace::cli
