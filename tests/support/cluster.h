#pragma once

#include <memory>
#include <string>
#include <vector>

#include "proto/master.pb.h"
#include "tests/support/child.h"

namespace millrace::test {

/// A real master and real slaves on loopback, each with a directory of its own.
class Cluster {
 public:
  explicit Cluster(int slaves = 2, Command slaveFlags = {}, Command masterFlags = {});
  ~Cluster();

  /// Kills the one there is first.
  void startMaster();
  /// Starts slave `index` again, or a further one, and waits until it has joined.
  void startSlave(std::size_t index);

  Child& master() { return *master_; }
  Child& slave(std::size_t index) { return *slaves_.at(index); }
  const TempDir& home() const { return home_; }
  Variables variables() const { return {{"MILLRACE_HOME", home_.path()}}; }

  std::unique_ptr<Child> start(const Command& command) const { return std::make_unique<Child>(command, variables()); }
  Outcome run(const Command& command) const { return start(command)->wait(); }

  pb::Reply ask(const pb::Request& request) const;
  /// Empty if there is no such topology.
  pb::TopologyView status(const std::string& name) const;
  pb::TopologyView awaitState(const std::string& name, const std::string& state) const;

 private:
  TempDir home_;
  Command slaveFlags_;
  Command masterFlags_;
  std::unique_ptr<Child> master_;
  std::vector<std::unique_ptr<Child>> slaves_;
};

enum class Where { Locally, OnCluster };

/// For what must hold both in a local run and on a cluster of two slaves.
class Everywhere : public ::testing::TestWithParam<Where> {
 protected:
  Everywhere();

  std::unique_ptr<Child> start(Command command, int outputFd = -1);
  Outcome run(const Command& command) { return start(command)->wait(); }

  TempDir dir_;
  std::unique_ptr<Cluster> cluster_;
};

#define MILLRACE_RUN_EVERYWHERE(suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(Where::Locally, Where::OnCluster), \
                           [](const auto& where) { return where.param == Where::Locally ? "Locally" : "OnCluster"; })

Command operator+(Command command, const Command& more);

}  // namespace millrace::test
