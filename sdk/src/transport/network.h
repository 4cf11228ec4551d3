#pragma once

#include <optional>
#include <span>
#include <thread>
#include <zmq.hpp>

#include "base/clock.h"
#include "transport/address.h"
#include "transport/cluster_key.h"

namespace millrace {

/// Raised whenever two versions can no longer talk.
inline constexpr std::uint32_t kProtocolVersion = 2;

/// A ZeroMQ context whose TCP connections are encrypted, and open only to holders of the cluster key. It must outlive
/// its sockets.
class Network {
 public:
  explicit Network(ClusterKey key);
  ~Network();

  /// A socket that does not linger.
  zmq::socket_t socket(zmq::socket_type type);

  /// Port 0 takes a free one. Returns the numeric address that was bound.
  Address listen(zmq::socket_t& socket, const Address& address);
  /// On any free port of the range.
  Address listen(zmq::socket_t& socket, const std::string& host, PortRange ports);
  void connect(zmq::socket_t& socket, const Address& address);
  /// `address` is numeric, and was connected to.
  static void disconnect(zmq::socket_t& socket, const Address& address);

 private:
  void prepareToListen(zmq::socket_t& socket, const Address& numeric);
  void answerAuthentications(zmq::socket_t handler) const;

  ClusterKey key_;
  zmq::context_t context_;
  std::thread authenticator_;
};

// None of these is disturbed by a signal, and only the last blocks.
bool trySend(zmq::socket_t& socket, zmq::message_t message, bool more = false);
std::optional<zmq::message_t> tryReceive(zmq::socket_t& socket);
/// May return early.
void waitForSockets(std::span<zmq::pollitem_t> items, Duration timeout);

inline zmq::pollitem_t readable(zmq::socket_t& socket) { return {socket.handle(), 0, ZMQ_POLLIN, 0}; }
inline zmq::pollitem_t readable(int fd) { return {nullptr, fd, ZMQ_POLLIN, 0}; }

/// Receives what happens to the connections of a socket, which must outlive it.
class SocketMonitor {
 public:
  struct Event {
    int kind;
    /// For a connection that was made or cut, its descriptor.
    int value;
  };

  SocketMonitor(Network& network, zmq::socket_t& watched, int events);
  ~SocketMonitor();

  std::optional<Event> next();
  zmq::pollitem_t pollItem() { return readable(events_); }

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
};

template <class Message>
zmq::message_t toMessage(const Message& message) {
  zmq::message_t frame(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(frame.data<std::uint8_t>());
  return frame;
}

}  // namespace millrace
