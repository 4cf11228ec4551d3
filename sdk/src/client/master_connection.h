#pragma once

#include <optional>

#include "proto/master.pb.h"
#include "transport/network.h"

namespace millrace {

/// A connection to the master that restores itself. Nothing blocks, and what is in flight at a cut is lost.
class MasterConnection {
 public:
  MasterConnection(Network& network, const Address& master);

  /// Returns false if the request cannot leave now.
  bool send(pb::Request& request);
  std::optional<pb::Reply> receive();

  /// Takes note of what happened to the connection. Returns whether it was cut or made since the last call.
  bool update();
  bool isConnected() const { return connected_; }
  /// Throws if the master does not take this key.
  void checkKey() const;
  const Address& address() const { return master_; }
  /// Becomes readable when something happens after `receive` has returned nothing.
  int descriptor() const { return socket_.get(zmq::sockopt::fd); }

  /// Adds what to poll for `receive`, `update`, and `send` if `wantsToSend`.
  void addPollItems(std::vector<zmq::pollitem_t>& items, bool wantsToSend);

 private:
  Address master_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;
  bool connected_ = false;
  int failedHandshakes_ = 0;
};

}  // namespace millrace
