#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "client/cluster_location.h"
#include "tests/support/cluster.h"
#include "tests/support/servers.h"
#include "transport/network.h"

namespace millrace::test {
namespace {

TEST(Deploying, WorkerOverItsMemoryLimitIsKilledAndSaysSo) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's own memory would count";
  const Cluster cluster(1, {"--worker-memory-mb", "200"});
  const Outcome outcome = cluster.run({"scenario", "faulty", "--remote", "-D", "fault=memory"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("and was killed: its --worker-memory-mb is 200"));
  EXPECT_EQ(cluster.run({"hello_words", "--remote"}).status, 0);
}

TEST(Deploying, WorkersRunAsAnotherUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can start workers as another user";
  Cluster cluster(0, {"--worker-user", "nobody"});
  EXPECT_THAT(cluster.run({"millrace-slave", "--worker-user", "nobody"}).err,
              HasSubstr("the user 'nobody' cannot get to"));
  fs::permissions(cluster.home().path(), fs::perms::others_exec, fs::perm_options::add);
  cluster.startSlave(0);
  cluster.startSlave(1);
  const Outcome outcome = cluster.run({"scenario", "faulty", "--remote", "-D", "fault=none"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("user 65534 groups 1 1\n"));
}

TEST(Deploying, FullRangeOfPortsIsNamed) {
  const std::string port = std::to_string(freePort());
  const Cluster cluster(1, {"--ports", port, "--host", "localhost", "--bind", "127.0.0.1"});
  ASSERT_EQ(cluster.run({"scenario", "total", "--detach"}).status, 0);
  cluster.awaitState("total", "running");
  EXPECT_THAT(cluster.run({"hello_words", "--remote"}).err, HasSubstr("cannot listen on 127.0.0.1:" + port));
}

TEST(Deploying, SlaveOfAnotherProtocolIsRefusedByName) {
  Cluster cluster(0);
  Network network(ClusterKey::load(cluster.home() / "cluster.key"));
  zmq::socket_t socket = network.socket(zmq::socket_type::dealer);
  network.connect(socket, readAddressFile(addressFileIn(cluster.home() / "master")));
  pb::Request request;
  request.set_protocol_version(kProtocolVersion + 1);
  request.mutable_heartbeat()->set_slave_id("7a");
  request.mutable_heartbeat()->set_host("gamma");
  ASSERT_TRUE(trySend(socket, toMessage(request)));
  std::optional<zmq::message_t> reply;
  await("the refusal", [&] { return (reply = tryReceive(socket)).has_value(); });
  const std::string refusal = fmt::format("slave 7a on gamma speaks protocol {}", kProtocolVersion + 1);
  EXPECT_THAT(reply->to_string(), HasSubstr(refusal));
  cluster.master().awaitErr(refusal);
  EXPECT_EQ(cluster.run({"millrace", "slaves", "--json"}).out, "[]\n");
}

TEST(Deploying, ClientsPassOverMastersThatAreNotThere) {
  const Cluster cluster(1);
  const std::string masters =
      fmt::format("127.0.0.1:{}, {}", freePort(), readAddressFile(addressFileIn(cluster.home() / "master")).toString());
  EXPECT_EQ(cluster.run({"hello_words", "--master", masters}).status, 0);
}

TEST(Deploying, StorageCannotChangeUnderARunningTopology) {
  Cluster cluster(0);
  ASSERT_EQ(cluster.run({"scenario", "total", "--detach"}).status, 0);
  cluster.master().signal(SIGKILL);
  cluster.master().wait();
  EXPECT_THAT(cluster.run({"millrace-master", "--listen", "127.0.0.1:0", "--storage", cluster.home().path()}).err,
              HasSubstr("holds the topology 'total', which this master kept on its own disk"));
}

TEST(Deploying, MistakenOptionsAreRefusedAtStart) {
  const Cluster cluster(0);
  writeFile(cluster.home() / "hash.conf", "# fine\ns3-secret-key = ab#c\n");
  const Command master{"millrace-master", "--dir", cluster.home() / "second", "--listen", "127.0.0.1:0"};
  for (const auto& [command, message] : std::vector<std::pair<Command, std::string>>{
           {master + Command{"--zookeeper", "127.0.0.1:1"}, "--zookeeper needs --storage"},
           {master + Command{"--storage", cluster.home() / "absent"}, "is not a directory"},
           {master + Command{"--storage", "gs://bucket"}, "--storage takes"},
           {master + Command{"--s3-secret-key", "hunter2"}, "would show in ps"},
           {master + Command{"--config", cluster.home() / "hash.conf"}, "line 2: '#' begins a comment"},
           {{"millrace-slave", "--ports", "9-1"}, "is not a range of ports"},
           {{"millrace-slave", "--host", "0.0.0.0"}, "give that as --bind"},
           {{"millrace-slave", "--worker-user", "no such user"}, "there is no user"}}) {
    const Outcome outcome = cluster.run(command);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(message), Not(HasSubstr("hunter2"))));
  }
}

}  // namespace
}  // namespace millrace::test
