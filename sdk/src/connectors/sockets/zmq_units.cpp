#include <millrace/limits.h>
#include <millrace/outage.h>

#include "connectors/records/encoder.h"
#include "connectors/records/options.h"
#include "connectors/records/record_emitter.h"
#include "connectors/sockets/place.h"
#include "transport/network.h"

namespace millrace {
namespace {

/// A socket with a context of its own, since closing that is the only way to wait for what is unsent.
struct OwnSocket {
  explicit OwnSocket(zmq::socket_type type) : socket(context, type) {
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::reconnect_ivl_max, 2000);
  }

  /// Returns its name.
  std::string open(const SocketPlace& place, const Logger& logger) {
    try {
      socket.set(zmq::sockopt::ipv6, addressOf(place).find('[') != std::string::npos);
      place.listen.empty() ? socket.connect(place.connect) : socket.bind(place.listen);
    } catch (const zmq::error_t& error) {
      fail("cannot {} '{}': {}", place.listen.empty() ? "connect to" : "listen on", addressOf(place), error.what());
    }
    std::string name = place.listen.empty() ? place.connect : socket.get(zmq::sockopt::last_endpoint);
    if (!place.listen.empty()) logger.info("listening on " + name);
    return name;
  }

  zmq::context_t context;
  zmq::socket_t socket;
};

void checkEndpoint(const SocketPlace& place) {
  if (!addressOf(place).starts_with("tcp://") && !addressOf(place).starts_with("ipc://"))
    fail("'{}' is not an endpoint; write tcp://HOST:PORT or ipc://PATH", addressOf(place));
}

}  // namespace

struct ZmqInput::Reading {
  OwnSocket own;
  RecordEmitter emitter;
  std::unique_ptr<Decoder> decoder;
  std::string name{};
  std::int64_t frames = 0;
  bool isFirstFrame = true;
};

void ZmqInput::Options::declare(OptionDeclarer& options) {
  place.declare(options);
  options.add("type", type, {"pull", "sub"}, "the kind of socket");
  options.add("topics", topics, "for sub: what messages must start with");
  records.declare(options);
}

ZmqInput::ZmqInput(Options options) : options_(std::move(options)) {}
ZmqInput::~ZmqInput() = default;

void ZmqInput::resolveOptions() {
  checkEndpoint(options_.place);
  if (options_.type == Type::Pull && !options_.topics.empty()) millrace::fail("the option 'topics' needs the type sub");
  resolveStreamOptions(options_.records);
}

void ZmqInput::declareOutputFields(FieldsDeclarer& declarer) { declareRecordStreams(declarer, options_.records); }
void ZmqInput::declareState(StateDeclarer& state) { state.caveat(kInputCaveat); }

void ZmqInput::start(const Config& /*config*/, StreamChannel& out) {
  const bool isPull = options_.type == Type::Pull;
  if (context().taskIndex() > 0 && !(isPull && options_.place.listen.empty())) return;
  reading_.reset(new Reading{OwnSocket(isPull ? zmq::socket_type::pull : zmq::socket_type::sub),
                             {context(), out},
                             Decoder::make(options_.records)});
  zmq::socket_t& socket = reading_->own.socket;
  // Past this, ZeroMQ drops the connection without a word. Up to it, a frame that is too large gets its error.
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(4 * limits::kTupleBytes));
  if (!isPull && options_.topics.empty()) socket.set(zmq::sockopt::subscribe, "");
  for (const std::string& topic : options_.topics) socket.set(zmq::sockopt::subscribe, topic);
  reading_->name = reading_->own.open(options_.place, context().logger());
}

void ZmqInput::nextTuple() {
  if (!reading_) return channel().emitEnd();
  Reading& reading = *reading_;
  const std::optional<zmq::message_t> frame = tryReceive(reading.own.socket);
  if (!frame) return context().idleFor(100ms, reading.own.socket.get(zmq::sockopt::fd));
  if (std::exchange(reading.isFirstFrame, !frame->more()) && frame->more() && options_.type == Type::Sub) return;
  ++reading.frames;
  reading.emitter.emit(*reading.decoder, frame->to_string_view(), {},
                       [&] { return RecordEmitter::Place{reading.name, "message", reading.frames}; });
}

struct ZmqOutput::Writing {
  void send(TaskContext& task, std::string_view bytes, bool more) {
    for (Duration waited{}; !trySend(own.socket, zmq::message_t(bytes), more); waited += 1ms) {
      // A PUB socket always polls as writable.
      if (waited == 1s) outage.note(fmt::format("nothing at {} is taking messages", name));
      if (!task.sleepFor(1ms)) throw Unavailable("stopped while nothing was taking messages");
    }
    outage.end();
  }

  OwnSocket own;
  const Encoder encoder;
  Outage outage;
  std::string name{};
  std::optional<std::size_t> topicField{};
  std::string topic{};
  std::string record{};
};

void ZmqOutput::Options::declare(OptionDeclarer& options) {
  place.declare(options);
  options.add("type", type, {"push", "pub"}, "the kind of socket");
  options.add("topic-field", topicField, "for pub: the field that is sent first, as the topic");
  records.declare(options);
}

ZmqOutput::ZmqOutput(Options options) : options_(std::move(options)) {}
ZmqOutput::~ZmqOutput() = default;

void ZmqOutput::resolveOptions() {
  checkEndpoint(options_.place);
  if (options_.type == Type::Push && !options_.topicField.empty()) fail("the option 'topic-field' needs the type pub");
}

void ZmqOutput::declareState(StateDeclarer& state) { state.caveat(kOutputCaveat); }

void ZmqOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  if (!options_.place.listen.empty() && context().taskCount() > 1)
    failFatally("only one task can listen on '{}'; give the unit one, or let it connect", options_.place.listen);
  const bool isPush = options_.type == Type::Push;
  writing_.reset(new Writing{OwnSocket(isPush ? zmq::socket_type::push : zmq::socket_type::pub),
                             Encoder(options_.records), Outage(context())});
  // Messages wait here, where that shows: not in a queue for a peer that is not there, and not dropped for a slow one.
  isPush ? writing_->own.socket.set(zmq::sockopt::immediate, true)
         : writing_->own.socket.set(zmq::sockopt::xpub_nodrop, true);
  if (!options_.topicField.empty())
    writing_->topicField = indexOfField(incomingFields(context()), options_.topicField, "topic-field");
  writing_->name = writing_->own.open(options_.place, context().logger());
}

void ZmqOutput::execute(const Tuple& tuple) {
  Writing& writing = *writing_;
  writing.record.clear();
  writing.encoder.append(writing.record, tuple);
  if (writing.topicField) {
    writing.topic.clear();
    appendText(writing.topic, tuple.views()[*writing.topicField]);
    writing.send(context(), writing.topic, true);
  }
  writing.send(context(), writing.record, false);
}

void ZmqOutput::end() {
  constexpr std::chrono::milliseconds kLinger = 30s;
  writing_->own.socket.set(zmq::sockopt::linger, static_cast<int>(kLinger.count()));
  const std::string name = writing_->name;
  const Time began = Clock::now();
  writing_.reset();
  if (Clock::now() - began >= kLinger - 100ms) fail("the last messages were not taken at {} within 30 s", name);
}

}  // namespace millrace
