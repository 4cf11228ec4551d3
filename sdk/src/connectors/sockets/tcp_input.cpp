#include <millrace/outage.h>
#include <sys/epoll.h>

#include <deque>

#include "connectors/records/options.h"
#include "connectors/records/record_emitter.h"
#include "connectors/sockets/place.h"
#include "connectors/sockets/tcp.h"

namespace millrace {

class TcpInput::Reading {
 public:
  Reading(const Options& options, TaskContext& task, StreamChannel& out)
      : options_(options), task_(task), emitter_(task, out), outage_(task), events_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (options.place.listen.empty()) return;
    listener_ = listenOn(options.place.listen);
    watch(listener_->descriptor);
    task.logger().info("listening on " + listener_->name);
  }

  /// Returns false at the end.
  bool pump() {
    if (connections_.empty() && hasConnected_ && options_.endOnClose && !accept()) return false;
    if (connections_.empty() && !listener_ && !connect()) return true;
    if (ready_.empty()) findReady();
    if (ready_.empty()) {
      task_.idleFor(1s, events_.get());
      return true;
    }
    const int descriptor = ready_.front();
    ready_.pop_front();
    const RecordReader::Status status = read(connections_.at(descriptor));
    // Its buffer may hold more, of which the socket would not tell.
    if (status == RecordReader::Status::Record) unfinished_.push_back(descriptor);
    if (status != RecordReader::Status::End) return true;
    connections_.erase(descriptor);
    if (!listener_ && !options_.endOnClose)
      task_.idleFor(outage_.note(options_.place.connect + " closed the connection"));
    return true;
  }

 private:
  static constexpr std::size_t kMostConnections = 1000;

  struct Connection {
    TcpSocket socket;
    RecordReader reader;
  };

  void watch(const Descriptor& socket) {
    epoll_event event{EPOLLIN, {}};
    event.data.fd = socket.get();
    if (::epoll_ctl(events_.get(), EPOLL_CTL_ADD, socket.get(), &event) != 0) failWithErrno("cannot watch a socket");
  }

  void add(TcpSocket socket) {
    watch(socket.descriptor);
    const int descriptor = socket.descriptor.get();
    RecordReader reader(options_.records, std::make_unique<DescriptorSource>(descriptor), socket.name);
    connections_.emplace(descriptor, Connection{std::move(socket), std::move(reader)});
    hasConnected_ = true;
  }

  bool connect() {
    try {
      add(connectTo(options_.place.connect));
      outage_.end();
      return true;
    } catch (const Unavailable& error) {
      task_.idleFor(outage_.note(error.what()));
      return false;
    }
  }

  bool accept() {
    std::optional<TcpSocket> socket = listener_ ? acceptFrom(*listener_) : std::nullopt;
    if (socket && connections_.size() == kMostConnections) {
      task_.logger().warn(fmt::format("refusing {}: the limit is {} connections", socket->name, kMostConnections));
    } else if (socket) {
      add(std::move(*socket));
    }
    return socket.has_value();
  }

  void findReady() {
    ready_.swap(unfinished_);
    std::array<epoll_event, 64> events{};
    const int count = ::epoll_wait(events_.get(), events.data(), static_cast<int>(events.size()), 0);
    for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(std::max(count, 0)))) {
      const int descriptor = event.data.fd;
      if (!connections_.contains(descriptor)) {
        accept();
      } else if (std::ranges::count(ready_, descriptor) == 0) {
        ready_.push_back(descriptor);
      }
    }
  }

  RecordReader::Status read(Connection& connection) {
    try {
      int budget = 256;
      return emitter_.pump(connection.reader, budget);
    } catch (const Unavailable& error) {
      task_.logger().warn(fmt::format("the connection with {} broke, so its last records may be lost: {}",
                                      connection.socket.name, error.what()));
      task_.counter("broken-connections").add();
      return RecordReader::Status::End;
    } catch (const FatalError& error) {
      // What is wrong with one peer's whole stream need not stop the others.
      if (!emitter_.hasBadStream()) throw;
      emitter_.reject({connection.socket.name, "line", 0}, {}, error.what());
      return RecordReader::Status::End;
    }
  }

  const Options& options_;
  TaskContext& task_;
  RecordEmitter emitter_;
  Outage outage_;
  const Descriptor events_;
  std::optional<TcpSocket> listener_;
  /// By descriptor.
  std::map<int, Connection> connections_;
  std::deque<int> ready_;
  std::deque<int> unfinished_;
  bool hasConnected_ = false;
};

void SocketPlace::declare(OptionDeclarer& options) {
  options.add("listen", listen, "the address to listen on");
  options.add("connect", connect, "the address to connect to");
}

void TcpInput::Options::declare(OptionDeclarer& options) {
  place.declare(options);
  records.declare(options);
  options.add("end-on-close", endOnClose, "end once there has been a connection, and none is left");
}

TcpInput::TcpInput(Options options) : options_(std::move(options)) {}
TcpInput::~TcpInput() = default;

void TcpInput::resolveOptions() {
  checkTcpAddress(addressOf(options_.place));
  resolveStreamOptions(options_.records);
}

void TcpInput::declareOutputFields(FieldsDeclarer& declarer) { declareRecordStreams(declarer, options_.records); }

void TcpInput::declareState(StateDeclarer& state) { state.caveat(kInputCaveat); }

void TcpInput::start(const Config& /*config*/, StreamChannel& out) {
  if (context().taskIndex() == 0) reading_ = std::make_unique<Reading>(options_, context(), out);
}

void TcpInput::nextTuple() {
  if (!reading_ || !reading_->pump()) channel().emitEnd();
}

}  // namespace millrace
