#include <millrace/topology_submitter.h>

#include "base/log.h"
#include "client/narrator.h"
#include "launch/command_line_parser.h"
#include "launch/overlap.h"
#include "launch/runners.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

int submitWith(const TopologyBuilder& builder, const RunOptions& options) {
  if (isSlavesWorker()) runAsWorker(builder);
  // What `main` submitted before the topology that crashed has already run.
  const std::string crashed = crashedTopology();
  if (!crashed.empty() && crashed != options.overrides.name.value_or(builder.name())) return exit_status::kSuccess;
  int statusOnError = exit_status::kUsage;
  try {
    const pb::Plan plan = makePlan(builder, options.overrides);
    refuseTopology(plan.name(), findOverlaps(plan));
    statusOnError = exit_status::kFailure;
    if (crashed.empty()) logging::tell(explainGuarantee(plan));
    if (options.crashTest) return runCrashTest(builder, plan, options);
    const bool isLocal = options.mode.value_or(builder.mode()) == Mode::Local;
    return isLocal ? runLocally(builder, plan, options) : runRemotely(builder, plan, options);
  } catch (const std::exception& error) {
    logging::tell(error.what());
    return statusOnError;
  }
}

}  // namespace

bool isWorker() { return isSlavesWorker() || !crashedTopology().empty(); }

int TopologySubmitter::submit(const TopologyBuilder& builder, int argc, const char* const* argv) {
  const CommandLine commandLine;
  if (const std::optional<int> status = commandLine.parser_->parse(argc, argv, true)) return *status;
  return submit(builder, commandLine);
}

int TopologySubmitter::submit(const TopologyBuilder& builder, const CommandLine& commandLine) {
  const std::optional<RunOptions>& options = commandLine.parser_->options;
  if (options) return submitWith(builder, *options);
  logging::tell("call CommandLine::parse before submit");
  return exit_status::kUsage;
}

int TopologySubmitter::submit(const TopologyBuilder& builder) { return submitWith(builder, {}); }

}  // namespace millrace
