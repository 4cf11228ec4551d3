#include "tests/support/rows.h"

#include <csignal>

#include "base/fail.h"

namespace millrace::test {

std::string shell(const std::string& command) {
  const Outcome outcome = Child({"/bin/bash", "-euo", "pipefail", "-c", command}).wait();
  if (outcome.status != 0) fail("`{}` ended with status {}: {}", command, outcome.status, outcome.err);
  return outcome.out;
}

void awaitLines(const fs::path& directory, std::size_t count) {
  await(fmt::format("{} lines in {}", count, directory.string()),
        [&] { return fs::exists(directory) && readParts(directory).size() >= count; });
}

void killAWorker(const Cluster& cluster, const std::string& topology) {
  pb::TopologyView view;
  await("a worker", [&] { return !(view = cluster.awaitState(topology, "running")).workers().empty(); });
  ::kill(view.workers(0).pid(), SIGKILL);
  await("a restart", [&] { return cluster.status(topology).restarts() > view.restarts(); });
}

std::string awaitAddress(const Child& child) {
  const std::string_view mark = "listening on ";
  child.awaitErr(std::string(mark));
  const std::string rest = child.err().substr(child.err().find(mark) + mark.size());
  return rest.substr(0, rest.find('\n'));
}

}  // namespace millrace::test
