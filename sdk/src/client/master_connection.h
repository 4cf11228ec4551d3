#pragma once

#include <list>
#include <optional>

#include "proto/master.pb.h"
#include "transport/network.h"

namespace millrace {

/// A connection to the leading master that restores itself. What is in flight at a cut or a change of leader is lost.
///
/// Only a leader listens, but one that is paused or cut off still seems to. So it calls at every address, and talks to
/// the master with the highest term.
class MasterConnection {
 public:
  /// Throws unless the name of some master can be resolved.
  MasterConnection(Network& network, const Addresses& masters);

  /// Returns false if the request cannot leave now.
  bool send(pb::Request& request);
  std::optional<pb::Reply> receive();

  /// Takes note of what happened to the connection. Returns whether it was cut, made or moved since the last call.
  /// Only this can block: while no master answers, it looks up their names again.
  bool update();
  bool isConnected() const { return leader_ != nullptr; }
  /// Throws if the master does not take this key or this protocol.
  void checkAccepted() const;
  /// The leader's address, or while there is none those of all masters.
  std::string address() const;
  /// Becomes readable when something happens after `receive` has returned nothing.
  int descriptor() const { return (isConnected() ? *leader_ : links_.front()).socket.get(zmq::sockopt::fd); }

  /// Adds what to poll for `receive`, `update`, and `send` if `wantsToSend`.
  void addPollItems(std::vector<zmq::pollitem_t>& items, bool wantsToSend);

 private:
  struct Link {
    Link(Network& network, Address master);

    Address address;
    std::optional<Address> numeric;
    zmq::socket_t socket;
    SocketMonitor monitor;
    /// Known only while it is connected.
    std::optional<std::uint64_t> term;
    bool mustAskForTerm = false;
    int failedHandshakes = 0;
    Time lastFailure;
    std::string refusal;
  };

  /// Returns an error unless some name was resolved.
  std::optional<std::string> dial();
  /// Returns whether it was cut or made.
  bool noteEvents(Link& link) const;
  static void learnTerm(Link& link);

  Network& network_;
  std::list<Link> links_;
  Link* leader_ = nullptr;
  std::uint64_t highestTerm_ = 0;
  Time nextDial_;
};

}  // namespace millrace
