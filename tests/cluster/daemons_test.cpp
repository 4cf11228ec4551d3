#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/cluster.h"

namespace millrace::test {
namespace {

using Json = nlohmann::json;

TEST(Scheduling, RunsOnTheSlavesThereAreAndWaitsForNone) {
  Cluster cluster(0);
  const auto submitter = cluster.start({"hello_words", "--remote", "--slaves", "5"});
  submitter->awaitErr("is waiting: no slave has joined");
  cluster.startSlave(0);
  const Outcome outcome = submitter->wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("asked for 5 slaves, but running on 1"));
  EXPECT_EQ(linesOf(outcome.out).size(), 9);
}

TEST(Scheduling, ManyTopologiesRunAtOnceAndQueueForCapacity) {
  const Cluster cluster(2, {"--capacity", "10"});
  std::vector<std::unique_ptr<Child>> submitters(10);
  int number = 0;
  for (auto& submitter : submitters)
    submitter = cluster.start({"hello_words", "--remote", "--name", fmt::format("copy{}", ++number)});
  for (const auto& submitter : submitters) {
    const Outcome outcome = submitter->wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(linesOf(outcome.out).size(), 9);
  }
}

TEST(Losses, KilledSlaveLeavesNoWorkerAndFailsWhatCannotRecover) {
  Cluster cluster;
  const auto submitter = cluster.start({"scenario", "total", "--remote"});
  const pb::TopologyView running = cluster.awaitState("total", "running");
  ASSERT_EQ(running.workers_size(), 2);
  cluster.slave(0).signal(SIGKILL);
  const Outcome outcome = submitter->wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("was lost: its connection closed"));
  EXPECT_THAT(outcome.out, Not(HasSubstr("count=")));
  for (const pb::WorkerView& worker : running.workers())
    await("a worker to exit", [&] { return !isRunning(worker.pid()); });
  EXPECT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
}

TEST(Losses, KilledOrFrozenWorkerFailsOnlyItsOwnTopology) {
  const Cluster cluster(2, {"--worker-timeout", "2"});
  ASSERT_EQ(cluster.run({"scenario", "faulty", "-D", "fault=hang", "--detach"}).status, 0);
  for (const auto& [signal, message] :
       {std::pair{SIGKILL, "was killed by SIGKILL"}, std::pair{SIGSTOP, "was silent for 2 s"}}) {
    ASSERT_EQ(cluster.run({"scenario", "total", "--detach"}).status, 0);
    ::kill(cluster.awaitState("total", "running").workers().at(0).pid(), signal);
    EXPECT_THAT(cluster.awaitState("total", "failed").error(), HasSubstr(message));
  }
  EXPECT_EQ(cluster.status("faulty").state(), "running");
}

TEST(Losses, LosingTheSubmitterOnlyDetachesIt) {
  const Cluster cluster;
  const auto submitter = cluster.start({"scenario", "total", "--remote"});
  submitter->awaitOut("started");
  submitter->signal(SIGKILL);
  submitter->wait();
  EXPECT_EQ(cluster.status("total").state(), "running");
  EXPECT_EQ(cluster.run({"millrace", "kill", "total"}).status, 0);
  EXPECT_EQ(cluster.status("total").state(), "killed");
  EXPECT_THAT(cluster.run({"millrace", "logs", "total"}).out, HasSubstr("started\ncount="));
  EXPECT_EQ(cluster.run({"millrace", "wait", "total"}).status, 1);
}

TEST(Losses, RestartedMasterKeepsItsTopologiesAndTheirSubmitters) {
  Cluster cluster;
  ASSERT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
  const auto submitter = cluster.start({"scenario", "total", "--remote"});
  submitter->awaitOut("started");
  const int worker = cluster.awaitState("total", "running").workers().at(0).pid();
  cluster.startMaster();
  EXPECT_EQ(cluster.run({"millrace", "wait", "hello_words"}).status, 0);
  await("the workers to be known again", [&] { return cluster.status("total").workers_size() == 2; });
  EXPECT_EQ(cluster.status("total").workers(0).pid(), worker);
  submitter->signal(SIGINT);
  EXPECT_EQ(submitter->wait().status, 130);
  EXPECT_THAT(linesOf(submitter->out()), ElementsAre("started", HasSubstr("count=")));
}

TEST(Commands, StatusShowsWorkersAndNamesALongCallbackThatOnlyForceStops) {
  const Cluster cluster;
  ASSERT_EQ(cluster.run({"scenario", "faulty", "-D", "fault=hang", "--detach"}).status, 0);
  await("the slow task to be named", [&] { return !cluster.status("faulty").stalled_tasks().empty(); });
  const Json slaves = Json::parse(cluster.run({"millrace", "slaves", "--json"}).out);
  const Json status = Json::parse(cluster.run({"millrace", "status", "faulty", "--json"}).out);
  EXPECT_EQ(status["state"], "running");
  EXPECT_EQ(status["restarts"], 0);
  EXPECT_EQ(status["slow_tasks"], Json::array({"middle-1"}));
  ASSERT_EQ(status["workers"].size(), 2);
  EXPECT_THAT((std::vector<Json>{status["workers"][0]["slave"], status["workers"][1]["slave"]}),
              UnorderedElementsAre(slaves[0]["id"], slaves[1]["id"]));
  EXPECT_TRUE(isRunning(status["workers"][0]["pid"]));
  EXPECT_THAT(cluster.run({"millrace", "status", "faulty"}).out, HasSubstr("middle-1: in one callback"));

  EXPECT_EQ(cluster.run({"millrace", "kill", "faulty", "--force"}).status, 0);
  EXPECT_FALSE(isRunning(status["workers"][0]["pid"]));
  EXPECT_THAT(cluster.run({"millrace", "list"}).out, ::testing::ContainsRegex("faulty +killed"));
  EXPECT_THAT(cluster.run({"millrace", "status", "nobody"}).err, HasSubstr("no topology named 'nobody'"));
}

TEST(Commands, UpAndDownKeepEverythingUnderTheHome) {
  const TempDir dir;
  // Longer than the path of an ipc socket may be.
  const fs::path home = dir / ("a home " + std::string(120, 'x'));
  const auto run = [&](const Command& command) { return Child(command, {{"MILLRACE_HOME", home}}).wait(); };
  const Outcome up = run({"millrace", "up", "--slaves", "3"});
  EXPECT_EQ(up.status, 0) << up.err;
  const std::string slaves = run({"millrace", "slaves", "--json"}).out;
  EXPECT_EQ(run({"millrace", "up", "--slaves", "3"}).status, 0);
  EXPECT_EQ(run({"millrace", "slaves", "--json"}).out, slaves);
  EXPECT_EQ(linesOf(run({"hello_words", "--remote"}).out).size(), 9);
  Child attached({"scenario", "half_quiet", "--remote", "-Ddir=" + dir / "absent"}, {{"MILLRACE_HOME", home}});
  await("it to be submitted", [&] { return run({"millrace", "status", "half_quiet"}).status == 0; });
  const Outcome down = run({"millrace", "down"});
  EXPECT_EQ(down.out, "Stopped 1 master and 3 slaves\n");
  EXPECT_THAT(down.err, HasSubstr("half_quiet has not ended"));
  EXPECT_EQ(attached.wait().status, 1);

  EXPECT_EQ(fs::status(home / "cluster.key").permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(Json::parse(slaves).size(), 3);
  for (const Json& slave : Json::parse(slaves)) await("a slave to exit", [&] { return !isRunning(slave["pid"]); });
  EXPECT_EQ(run({"millrace", "down"}).status, 0);
}

TEST(Commands, DaemonTakesFlagsOverVariablesOverItsConfigFile) {
  const Cluster cluster(0);
  const std::string config = cluster.home() / "slave.conf";
  writeFile(config, "\xEF\xBB\xBF# saved on Windows\r\ncapacity = 11\r\n");
  const auto capacityWith = [&](const std::string& name, const Command& flags, Variables variables) {
    variables.merge(cluster.variables());
    const Child slave(Command{"millrace-slave", "--config", config, "--dir", cluster.home() / name} + flags, variables);
    int capacity = 0;
    await("the slave to join", [&] {
      for (const Json& joined : Json::parse(cluster.run({"millrace", "slaves", "--json"}).out)) {
        if (joined["pid"] == slave.pid()) capacity = joined["capacity"];
      }
      return capacity > 0;
    });
    return capacity;
  };
  EXPECT_EQ(capacityWith("a", {}, {}), 11);
  EXPECT_EQ(capacityWith("b", {}, {{"MILLRACE_SLAVE_CAPACITY", "12"}}), 12);
  EXPECT_EQ(capacityWith("c", {"--capacity", "13"}, {{"MILLRACE_SLAVE_CAPACITY", "12"}}), 13);
  EXPECT_THAT(cluster.run({"millrace-master", "--listen", "127.0.0.1:0"}).err,
              HasSubstr("is in use by another master"));
}

TEST(Commands, OneHelpListsTheTopologysFlagsAndTheEngines) {
  const Outcome help = Child({"wordcount", "--help"}).wait();
  EXPECT_EQ(help.status, 0);
  EXPECT_THAT(help.out, AllOf(HasSubstr("--parallelism"), HasSubstr("--remote")));
  for (const Command& mistake :
       {Command{"hello_words", "--remot"}, Command{"hello_words", "-D", "x"}, Command{"wordcount"}}) {
    const Outcome outcome = Child(mistake).wait();
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("--help"));
  }
}

}  // namespace
}  // namespace millrace::test
