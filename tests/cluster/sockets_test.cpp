#include <millrace/rpc.h>

#include <unistd.h>

#include "connectors/sockets/tcp.h"
#include "tests/support/rows.h"
#include "transport/network.h"

namespace millrace::test {
namespace {

void sendAll(const TcpSocket& socket, std::string_view text) {
  await("the relay to read", [&] {
    text.remove_prefix(std::max<ssize_t>(::write(socket.descriptor.get(), text.data(), text.size()), 0));
    return text.empty();
  });
}

/// Takes one connection, and reads it until it has given `size` bytes.
std::string receive(const TcpSocket& listener, std::size_t size) {
  std::optional<TcpSocket> socket;
  await("a connection", [&] { return (socket = acceptFrom(listener)).has_value(); });
  std::string text(size, '\0');
  std::size_t filled = 0;
  await("the lines", [&] {
    filled +=
        static_cast<std::size_t>(std::max<ssize_t>(::read(socket->descriptor.get(), &text[filled], size - filled), 0));
    return filled == size;
  });
  return text;
}

class Sockets : public Everywhere {
 protected:
  zmq::socket_t open(zmq::socket_type type) {
    zmq::socket_t socket(context_, type);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(kPatience / 1ms));
    return socket;
  }

  zmq::context_t context_;
};
MILLRACE_RUN_EVERYWHERE(Sockets);

TEST_P(Sockets, TcpKeepsEachClientsLinesWhole) {
  const TcpSocket listener = listenOn("127.0.0.1:0");
  const auto relay = start({"socket_relay", "--from", "127.0.0.1:0", "--to", listener.name, "--end-on-close"});
  const std::string address = awaitAddress(*relay);
  {
    const TcpSocket slow = connectTo(address);
    sendAll(slow, "row ");
    sendAll(connectTo(address), rows(1, 20000) + "row 20000");
    sendAll(slow, "0\r\n");
  }
  EXPECT_TRUE(sorted(linesOf(receive(listener, rows(0, 20001).size()))) == sorted(linesOf(rows(0, 20001))));
  const Outcome outcome = relay->wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("input 'in' reads a socket, which cannot replay"));
}

TEST_P(Sockets, TcpOutputOutlastsItsPeer) {
  std::optional<TcpSocket> listener = listenOn("127.0.0.1:0");
  const std::string peer = listener->name;
  const auto relay = start({"socket_relay", "--from", "127.0.0.1:0", "--to", peer});
  const TcpSocket client = connectTo(awaitAddress(*relay));
  sendAll(client, "one\n");
  EXPECT_EQ(receive(*listener, 4), "one\n");
  listener.reset();
  sendAll(client, "two\n");
  relay->awaitErr("cannot connect to " + peer);
  EXPECT_EQ(receive(listenOn(peer), 4), "two\n");
}

TEST_P(Sockets, PullToPushKeepsOrder) {
  zmq::socket_t receiver = open(zmq::socket_type::pull);
  receiver.bind("tcp://127.0.0.1:*");
  const auto relay =
      start({"socket_relay", "--from", "tcp://127.0.0.1:*", "--to", receiver.get(zmq::sockopt::last_endpoint)});
  zmq::socket_t sender = open(zmq::socket_type::push);
  sender.set(zmq::sockopt::sndhwm, 0);
  sender.connect(awaitAddress(*relay));
  for (int n = 0; n < 5000; ++n) sender.send(zmq::message_t(fmt::format("a\n{}", n)), zmq::send_flags::none);
  for (int n = 0; n < 5000; ++n) {
    zmq::message_t message;
    ASSERT_TRUE(receiver.recv(message));
    ASSERT_EQ(message.to_string(), fmt::format("a\n{}", n));
  }
}

TEST_P(Sockets, SubToPubDropsTheTopicFrame) {
  zmq::socket_t receiver = open(zmq::socket_type::sub);
  receiver.set(zmq::sockopt::subscribe, "");
  receiver.bind("tcp://127.0.0.1:*");
  const auto relay = start(
      {"socket_relay", "--pub-sub", "--from", "tcp://127.0.0.1:*", "--to", receiver.get(zmq::sockopt::last_endpoint)});
  zmq::socket_t sender = open(zmq::socket_type::pub);
  sender.connect(awaitAddress(*relay));
  std::optional<zmq::message_t> message;
  // Until the subscriptions have arrived, what is published goes nowhere.
  await("a message", [&] {
    trySend(sender, zmq::message_t(std::string("topic")), true);
    trySend(sender, zmq::message_t(std::string("news")));
    return (message = tryReceive(receiver)).has_value();
  });
  EXPECT_EQ(message->to_string(), "news");
}

class Rpc : public Everywhere {
 protected:
  Rpc() { ::setenv("MILLRACE_HOME", (cluster_ ? cluster_->home().path().string() : dir_ / "home").c_str(), 1); }
  ~Rpc() override { ::unsetenv("MILLRACE_HOME"); }

  static Outcome call(const Command& words) { return Child(Command{"millrace", "call"} + words).wait(); }
};
MILLRACE_RUN_EVERYWHERE(Rpc);

TEST_P(Rpc, CallsAreAnsweredFromState) {
  writeFile(dir_ / "text", "a b a\nc a\n");
  const auto server = start({"word_lookup", "--input", dir_ / "text"});
  await("an answer", [] { return call({"count", "a"}).out == "3\n"; });
  RpcClient client;
  for (int round = 0; round < 200; ++round)
    ASSERT_EQ(client.call("count", round % 2 == 0 ? "c" : "x"), round % 2 == 0 ? "1" : "0");
  EXPECT_THAT(errorOf([&] { client.call("count", std::string(2 << 20, 'x')); }), HasSubstr("the limit is 1 MiB"));
  if (!cluster_) {
    EXPECT_THAT(run({"word_lookup", "--input", dir_ / "text"}).err, HasSubstr("another local run serves the function"));
    return;
  }
  EXPECT_THAT(call({"sum", "a", "--timeout", "200ms"}).err, HasSubstr("no running topology serves the function 'sum'"));
  killAWorker(*cluster_, "word_lookup");
  cluster_->startMaster();
  await("an answer again", [] { return call({"count", "a", "--timeout", "1s"}).out == "3\n"; });
  cluster_->run({"millrace", "pause", "word_lookup"});
  const Outcome late = call({"count", "a", "--timeout", "300ms"});
  EXPECT_EQ(late.status, 1);
  EXPECT_THAT(late.err, HasSubstr("timed out after 300 ms"));
}

TEST(Connectors, TopologyLinksOnlyThoseThatItUses) {
  const auto librariesOf = [](const char* program) { return shell("ldd " + programPath(program)); };
  const auto hasNone = Not(::testing::ContainsRegex("rdkafka|libpq|sqlite|millrace_sockets|millrace_rpc"));
  EXPECT_THAT(librariesOf("hello_words"), AllOf(hasNone, Not(HasSubstr("libmillrace_"))));
  EXPECT_THAT(librariesOf("wordcount"), AllOf(hasNone, HasSubstr("libmillrace_files")));
  EXPECT_THAT(librariesOf("kafka_copy"), HasSubstr("librdkafka"));
}

}  // namespace
}  // namespace millrace::test
