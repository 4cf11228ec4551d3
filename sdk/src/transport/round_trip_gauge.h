#pragma once

#include "transport/network.h"

namespace millrace {

/// Asks the kernel how long the round trip of a socket's one TCP connection is. Unlike the time that a message of ours
/// takes, that leaves out what is queued in front of it. For one thread.
class RoundTripGauge {
 public:
  /// Before the socket connects.
  RoundTripGauge(Network& network, zmq::socket_t& socket)
      : monitor_(network, socket, ZMQ_EVENT_CONNECTED | ZMQ_EVENT_DISCONNECTED) {}

  /// Zero while there is no connection.
  Duration read();

 private:
  SocketMonitor monitor_;
  int connection_ = -1;
};

}  // namespace millrace
