#include <fmt/core.h>
#include <millrace/limits.h>

#include <csignal>

#include "base/sha256.h"
#include "client/master_client.h"
#include "client/package.h"
#include "tests/support/cluster.h"
#include "transport/network.h"

namespace millrace::test {
namespace {

class Faults : public Everywhere {
 protected:
  /// What the user is told when the middle unit has `fault`.
  std::string failureOf(const std::string& fault) {
    const Outcome outcome = run({"scenario", "faulty", "-D", "fault=" + fault});
    EXPECT_NE(outcome.status, 0) << fault;
    if (fault != "close") {
      EXPECT_THAT(outcome.out, Not(HasSubstr("count="))) << "a partial result was flushed";
    }
    return outcome.err;
  }
};
MILLRACE_RUN_EVERYWHERE(Faults);

TEST_P(Faults, ExceptionIsReportedWithUnitTaskTupleAndStack) {
  EXPECT_THAT(failureOf("throw"),
              AllOf(HasSubstr("task middle-1 of unit 'middle' threw in execute: thirteen is unlucky"),
                    HasSubstr("(number=13)"), HasSubstr("throwDeepInside"), HasSubstr("faults.cpp:")));
  EXPECT_EQ(run({"hello_words"}).status, 0);
}

TEST_P(Faults, CrashIsReportedWithUnitTaskTupleAndStack) {
  EXPECT_THAT(failureOf("segfault"),
              AllOf(HasSubstr("task middle-1 of unit 'middle' crashed in execute"), HasSubstr("SIGSEGV"),
                    HasSubstr("(number=13)"), HasSubstr("crashDeepInside")));
  EXPECT_EQ(run({"hello_words"}).status, 0);
}

TEST_P(Faults, EveryCallbackCanFailTheRun) {
  for (const std::string callback : {"start", "end", "close"}) {
    EXPECT_THAT(failureOf(callback), HasSubstr("threw in " + callback));
  }
}

TEST_P(Faults, ExitWithZeroIsNoSuccess) {
  EXPECT_THAT(failureOf("exit"), HasSubstr("middle-1 of unit 'middle' ended the process"));
}

TEST_P(Faults, MisuseOfTuplesNamesUnitStreamAndField) {
  EXPECT_THAT(failureOf("type"),
              HasSubstr("field 'number' in stream 'default' of unit 'source' has type int, but was read as string"));
  EXPECT_THAT(failureOf("arity"), HasSubstr("unit 'middle' cannot emit to stream 'default' a tuple of 2 values"));
  EXPECT_THAT(failureOf("size"), HasSubstr("the limit is 64 MiB"));
}

TEST_P(Faults, CycleIsRefusedByName) {
  const Outcome outcome = run({"scenario", "cycle"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("cycle: ping -> pong -> ping"));
}

TEST(Submitting, UnreachableMasterIsNamed) {
  Cluster cluster(0);
  cluster.master().signal(SIGTERM);
  EXPECT_EQ(cluster.master().wait().status, 0);
  const Outcome outcome = cluster.run({"hello_words", "--remote"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot reach the master at 127.0.0.1:"));
}

TEST(Submitting, WrongKeyIsRefusedForClientsAndSlaves) {
  const Cluster cluster(1);
  const std::string wrongKey = cluster.home() / "wrong.key";
  ClusterKey::loadOrCreate(wrongKey);
  for (const Command& command :
       {Command{"hello_words", "--remote"}, Command{"millrace", "list"}, Command{"millrace-slave"}}) {
    const Outcome outcome = cluster.run(command + Command{"--key-file", wrongKey});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr("the cluster key is wrong"));
  }
  EXPECT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
}

TEST(Submitting, KnowingThePublicKeyIsNotEnough) {
  const Cluster cluster(0);
  const ClusterKey stranger = ClusterKey::generate();
  Network network(stranger);
  zmq::socket_t socket = network.socket(zmq::socket_type::dealer);
  SocketMonitor monitor(network, socket, ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
  socket.set(zmq::sockopt::curve_serverkey, ClusterKey::load(cluster.home() / "cluster.key").publicKey());
  socket.set(zmq::sockopt::curve_publickey, stranger.publicKey());
  socket.set(zmq::sockopt::curve_secretkey, stranger.secret());
  socket.connect("tcp://" + readAddressFile(addressFileIn(cluster.home() / "master")).toString());
  int verdict = 0;
  await("the handshake", [&] { return (verdict = monitor.next().value_or(SocketMonitor::Event{}).kind) != 0; });
  EXPECT_EQ(verdict, ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
}

TEST(Submitting, NameThatIsRunningIsRefused) {
  const Cluster cluster;
  ASSERT_EQ(cluster.run({"scenario", "total", "--detach"}).status, 0);
  const Outcome outcome = cluster.run({"hello_words", "--remote", "--name", "total"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("a topology named 'total' is already running"));
  cluster.awaitState("total", "running");
}

TEST(Submitting, WorkerWithAnotherGraphIsRefused) {
  const Outcome outcome = Cluster(1).run({"scenario", "two_faced", "--remote"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("only the submitter has the output 'sink'"),
                                 HasSubstr("only the worker has the output 'other'")));
}

void damage(const fs::path& file) {
  fs::permissions(file, fs::perms::owner_all);
  File(file, O_WRONLY).writeAt(100, "damage");
}

TEST(Packages, DamageIsFoundAndRepaired) {
  Cluster cluster(0);
  const std::string digest = sha256OfFile(programPath("hello_words"));
  const auto submitter = cluster.start({"hello_words", "--remote"});
  cluster.awaitState("hello_words", "pending");
  damage(cluster.home() / ("master/objects/" + packageObject(digest)));
  cluster.startSlave(0);
  EXPECT_EQ(submitter->wait().status, 1);
  EXPECT_THAT(submitter->err(), HasSubstr("the package is damaged: the master's copy of 'bin/hello_words'"));

  EXPECT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
  damage(cluster.home() / ("slave-0/packages/" + digest));
  EXPECT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
}

TEST(Packages, PrivateLibraryTravelsAndAMissingOneIsNamed) {
  const Cluster cluster(1);
  Variables variables = cluster.variables();
  variables["LD_LIBRARY_PATH"] = programPath("../lib");
  const Outcome outcome = Child({"with_library"}, variables).wait();
  EXPECT_EQ(outcome.out, "hello from a private library\n") << outcome.err;

  // The same program without its libraries, as if they were the submitter's system's and not the slave's.
  pb::Request request;
  pb::Submission& submission = *request.mutable_submit();
  submission.set_run_id("0123456789abcdef");
  submission.mutable_plan()->set_name("bare");
  submission.mutable_plan()->add_units()->set_tasks(1);
  submission.mutable_package()->set_format_version(kPackageFormat);
  pb::PackageFile& file = *submission.mutable_package()->add_files();
  file.set_path("bin/with_library");
  file.set_sha256(sha256OfFile(programPath("with_library")));
  cluster.ask(request);
  EXPECT_THAT(cluster.awaitState("bare", "failed").error(),
              AllOf(HasSubstr("status 127"), HasSubstr("cannot open shared object file"), HasSubstr(".so")));
}

TEST(Packages, UnusedFilesAreRemovedFromASlaveThatHasNoRoomForThem) {
  const Cluster cluster(1, {"--cache-mb", "0"});
  ASSERT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
  await("the slave to clean up", [&] {
    return namesIn(cluster.home() / "slave-0/packages").empty() && namesIn(cluster.home() / "slave-0/workers").empty();
  });
  const std::vector<fs::path> logs = listDirectory(cluster.home() / "slave-0/logs");
  ASSERT_EQ(logs.size(), 1);
  EXPECT_THAT(readFile(logs.front()), HasSubstr(":nine,100\n"));
}

}  // namespace
}  // namespace millrace::test
