#include <millrace/topology_submitter.h>

#include <cstdlib>
#include <iostream>

#include "base/fail.h"
#include "base/log.h"
#include "client/narrator.h"
#include "client/package.h"
#include "client/render_graph.h"
#include "launch/command_line_parser.h"
#include "launch/errand.h"
#include "launch/overlap.h"
#include "launch/runners.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

Mode modeOf(const TopologyBuilder& builder, const RunOptions& options) {
  const Errand::Kind errand = Errand::current().kind;
  if (errand == Errand::Kind::Upgrade) return Mode::Remote;
  if (errand != Errand::Kind::Run && errand != Errand::Kind::Submit)
    return crashedTopology().empty() ? options.mode.value_or(builder.mode()) : Mode::Local;
  if (errand == Errand::Kind::Run && options.mode == Mode::Remote)
    fail("'millrace run' runs in this process; for a cluster, use 'millrace submit'");
  if (errand == Errand::Kind::Submit && (options.mode == Mode::Local || options.crashTest))
    fail("'millrace submit' runs on a cluster; for a local run, use 'millrace run'");
  return errand == Errand::Kind::Run ? Mode::Local : Mode::Remote;
}

/// Ends the process, since what `main` does next would expect a run to have happened.
[[noreturn]] void describeAndExit(const TopologyBuilder& builder, const RunOptions& options) {
  const Errand& errand = Errand::current();
  try {
    if (errand.kind == Errand::Kind::ListFiles) {
      replaceFile(errand.subject, OwnPackage(builder).listing().SerializeAsString());
    } else {
      const pb::Plan plan = makePlan(builder, options.overrides);
      refuseTopology(plan.name(), findOverlaps(plan));
      std::cout << (errand.kind == Errand::Kind::Dot ? graphAsDot(plan) : graphAsText(plan));
    }
  } catch (const std::exception& error) {
    logging::tell(error.what());
    std::exit(exit_status::kUsage);
  }
  std::exit(std::cout.flush() ? exit_status::kSuccess : exit_status::kFailure);
}

int submitWith(const TopologyBuilder& builder, const RunOptions& options) {
  if (isSlavesWorker()) runAsWorker(builder);
  if (Errand::current().runsNothing()) describeAndExit(builder, options);
  // What `main` submitted before the topology that crashed has already run.
  const std::string crashed = crashedTopology();
  if (!crashed.empty() && crashed != options.overrides.name.value_or(builder.name())) return exit_status::kSuccess;
  int statusOnError = exit_status::kUsage;
  try {
    const pb::Plan plan = makePlan(builder, options.overrides);
    refuseTopology(plan.name(), findOverlaps(plan));
    const bool isLocal = modeOf(builder, options) == Mode::Local;
    if (!isLocal && options.servesDashboard) fail("--ui is for a local run; for a cluster, use 'millrace ui'");
    statusOnError = exit_status::kFailure;
    if (crashed.empty()) logging::tell(explainGuarantee(plan));
    if (options.crashTest) return runCrashTest(builder, plan, options);

    return isLocal ? runLocally(builder, plan, options) : runRemotely(builder, plan, options);
  } catch (const std::exception& error) {
    logging::tell(error.what());
    return statusOnError;
  }
}

}  // namespace

bool isWorker() { return isSlavesWorker() || !crashedTopology().empty() || Errand::current().runsNothing(); }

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
