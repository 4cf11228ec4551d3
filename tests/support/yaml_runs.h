#pragma once

#include "tests/support/cluster.h"

namespace millrace::test {

/// Runs topologies in YAML, locally and on a cluster.
class YamlRuns : public Everywhere {
 protected:
  /// `${DIR}` in it is the test's directory.
  std::unique_ptr<Child> startYaml(const std::string& yaml, const Command& flags = {}) {
    writeFile(dir_ / "job.yaml", yaml);
    Variables variables = cluster_ ? cluster_->variables() : Variables{{"MILLRACE_HOME", dir_ / "home"}};
    variables["DIR"] = dir_.path();
    variables["SOURCE"] = MILLRACE_SOURCE;
    variables["PLUGINS"] = fs::path(programPath("millrace")).parent_path().parent_path() / "lib";
    return std::make_unique<Child>(Command{"millrace", cluster_ ? "submit" : "run", dir_ / "job.yaml"} + flags,
                                   variables);
  }

  /// The lines that it prints, sorted. It must succeed.
  std::vector<std::string> printedBy(const std::string& yaml, const Command& flags = {}) {
    const Outcome outcome = startYaml(yaml, flags)->wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    told_ = outcome.err;
    return sorted(linesOf(outcome.out));
  }

  std::string told_;
};

}  // namespace millrace::test
