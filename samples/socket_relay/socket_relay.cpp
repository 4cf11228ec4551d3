#include <millrace/millrace.h>
#include <millrace/sockets.h>

#include <string>

using namespace millrace;

int main(int argc, char** argv) {
  std::string from;
  std::string to;
  bool publishes = false;
  bool endOnClose = false;
  CommandLine flags("Relays lines between sockets. HOST:PORT is plain TCP, and tcp://HOST:PORT is ZeroMQ.");
  flags.require("from", from, "where to listen")
      .require("to", to, "where to connect")
      .add("pub-sub", publishes, "use SUB and PUB, not PULL and PUSH")
      .add("end-on-close", endOnClose, "end when the last plain TCP client has gone")
      .parse(argc, argv);

  const auto isZmq = [](const std::string& address) { return address.find("://") != std::string::npos; };
  TopologyBuilder builder(Mode::Local, "socket_relay");
  if (isZmq(from)) {
    builder.setInput<ZmqInput>(
        "in", 1, ZmqInput::Options{{.listen = from}, publishes ? ZmqInput::Type::Sub : ZmqInput::Type::Pull});
  } else {
    builder.setInput<TcpInput>("in", 1, TcpInput::Options{.place = {.listen = from}, .endOnClose = endOnClose});
  }
  UnitDefinition& out =
      isZmq(to)
          ? builder.setOutput<ZmqOutput>(
                "out", 1, ZmqOutput::Options{{.connect = to}, publishes ? ZmqOutput::Type::Pub : ZmqOutput::Type::Push})
          : builder.setOutput<TcpOutput>("out", 1, TcpOutput::Options{to});
  out.localOrShuffleGrouping("in");
  return TopologySubmitter::submit(builder, flags);
}
