#pragma once

#include <millrace/file_input.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "client/console.h"
#include "client/master_client.h"

namespace millrace::cli {

/// What the command line gave. Each command reads the part that its flags can set.
struct Arguments {
  ClusterLocation cluster;
  /// The words after the command. For one that takes a topology's file: that, and then the topology's own.
  std::vector<std::string> words;
  std::optional<std::string> expected;
  bool expectsNone = false;
  bool json = false;
  bool force = false;
  bool dot = false;
  bool undo = false;
  std::string unit;
  std::vector<std::string> dropped;
  int spread = 0;
  std::string target;
  bool follow = false;
  int slaves = 2;
  FileInput::Options input;
  std::int64_t limit = INT64_MAX;
  bool keepGoing = false;
  std::chrono::milliseconds timeout{30000};
};

pb::TopologyView awaitEnd(MasterClient& master, Console& console, const std::string& topology);

// Each returns the exit status, or throws.
int newProject(const Arguments& arguments);
int listUnits(const Arguments& arguments);
int runFile(const Arguments& arguments);
int submitFile(const Arguments& arguments);
int showGraph(const Arguments& arguments);
int pack(const Arguments& arguments);
int up(const Arguments& arguments);
int down(const Arguments& arguments);
int makeKey(const Arguments& arguments);
int replaceKey(const Arguments& arguments);
int listMasters(const Arguments& arguments);
int listSlaves(const Arguments& arguments);
int listTopologies(const Arguments& arguments);
int showStatus(const Arguments& arguments);
int waitForEnd(const Arguments& arguments);
int showLogs(const Arguments& arguments);
int showLate(const Arguments& arguments);
int killTopology(const Arguments& arguments);
int pauseTopology(const Arguments& arguments);
int resumeTopology(const Arguments& arguments);
/// With no counts, it rebalances.
int rescaleTopology(const Arguments& arguments);
int upgradeTopology(const Arguments& arguments);
int stopTopology(const Arguments& arguments);
int drainSlave(const Arguments& arguments);
int showTop(const Arguments& arguments);
int tapUnit(const Arguments& arguments);
int showUi(const Arguments& arguments);
int peek(const Arguments& arguments);
int callFunction(const Arguments& arguments);
int getFromCache(const Arguments& arguments);
/// Erases the key if no value is given.
int writeToCache(const Arguments& arguments);

}  // namespace millrace::cli
