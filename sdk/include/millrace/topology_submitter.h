#pragma once

#include <millrace/command_line.h>
#include <millrace/topology_builder.h>

namespace millrace {

/// Whether this process is a worker that a slave started. `main` runs again in every worker, so guard any side effect
/// before `submit` with it. It is also true when a local run with dead letters has crashed, and runs `main` again,
/// and when `millrace graph` or `millrace pack` runs it.
bool isWorker();

class TopologySubmitter {
 public:
  /// Checks the topology, runs it here or on a cluster, and returns the exit status for `main`: 0 if it finished (or
  /// was accepted, with `--detach`), 1 if it failed or was killed, 2 if it is invalid, and 130 after Ctrl-C. Problems
  /// are explained on standard error. In a worker it never returns.
  ///
  /// Arguments that are not flags are left to the program. For flags of its own, see `CommandLine`.
  static int submit(const TopologyBuilder& builder, int argc, const char* const* argv);
  /// The same with a command line that was already parsed.
  static int submit(const TopologyBuilder& builder, const CommandLine& commandLine);
  /// The same with no flags.
  static int submit(const TopologyBuilder& builder);
};

}  // namespace millrace
