#include "client/master_connection.h"

#include "base/fail.h"

namespace millrace {
namespace {

constexpr int kRefusals = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL;
constexpr int kEvents =
    ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_DISCONNECTED | kRefusals;
/// A master with another key just hangs up, as does one that dies; but that one does not do so repeatedly.
constexpr int kHangUpsThatMeanRefusal = 4;
constexpr Duration kLookUpPeriod = 2s;

bool sendOn(zmq::socket_t& socket, pb::Request& request) {
  request.set_protocol_version(kProtocolVersion);
  return trySend(socket, toMessage(request));
}

std::optional<pb::Reply> receiveOn(zmq::socket_t& socket) {
  while (const std::optional<zmq::message_t> message = tryReceive(socket)) {
    pb::Reply reply;
    if (reply.ParseFromArray(message->data(), static_cast<int>(message->size()))) return reply;
  }
  return std::nullopt;
}

}  // namespace

MasterConnection::Link::Link(Network& network, Address master)
    : address(std::move(master)), socket(network.socket(zmq::socket_type::dealer)), monitor(network, socket, kEvents) {
  socket.set(zmq::sockopt::immediate, true);
  socket.set(zmq::sockopt::sndhwm, 16);
}

MasterConnection::MasterConnection(Network& network, const Addresses& masters) : network_(network) {
  for (const Address& master : masters) links_.emplace_back(network, master);
  if (const std::optional<std::string> error = dial()) throw Error(*error);
}

std::optional<std::string> MasterConnection::dial() {
  std::vector<std::string> errors;
  for (Link& link : links_) {
    try {
      const Address numeric = link.address.resolve();
      if (numeric == link.numeric) continue;
      if (link.numeric) Network::disconnect(link.socket, *link.numeric);
      network_.connect(link.socket, link.numeric.emplace(numeric));
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  nextDial_ = Clock::now() + kLookUpPeriod;
  return errors.size() == links_.size() ? std::optional(errors.front()) : std::nullopt;
}

bool MasterConnection::send(pb::Request& request) { return isConnected() && sendOn(leader_->socket, request); }

std::optional<pb::Reply> MasterConnection::receive() {
  return isConnected() ? receiveOn(leader_->socket) : std::nullopt;
}

bool MasterConnection::noteEvents(Link& link) const {
  bool changed = false;
  while (const auto event = link.monitor.next()) {
    const bool isMade = event->kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    changed = true;
    link.refusal.clear();
    // A sole master need not be asked.
    link.mustAskForTerm = isMade && links_.size() > 1;
    link.term = isMade && links_.size() == 1 ? std::optional(highestTerm_) : std::nullopt;
    if (isMade) link.failedHandshakes = 0;
    // A paused master lets handshakes time out, which takes long; and with another that took the key, it is no refusal.
    if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL && highestTerm_ == 0) {
      const Time now = Clock::now();
      link.failedHandshakes = now - std::exchange(link.lastFailure, now) < 10s ? link.failedHandshakes + 1 : 1;
    }
    if ((event->kind & kRefusals) != 0) link.failedHandshakes = kHangUpsThatMeanRefusal;
  }
  return changed;
}

void MasterConnection::learnTerm(Link& link) {
  pb::Request request;
  request.set_get_term(true);
  if (link.mustAskForTerm && sendOn(link.socket, request)) link.mustAskForTerm = false;
  while (const std::optional<pb::Reply> reply = receiveOn(link.socket)) {
    if (reply->term() != 0) link.term = reply->term();
    if (reply->id() == 0) link.refusal = reply->error();
  }
}

bool MasterConnection::update() {
  bool changed = false;
  Link* leader = nullptr;
  for (Link& link : links_) {
    const bool hasEvents = noteEvents(link);
    changed |= hasEvents && &link == leader_;
    if (hasEvents || &link != leader_) learnTerm(link);
    if (!link.term || *link.term < highestTerm_) continue;
    highestTerm_ = *link.term;
    leader = &link;
  }
  changed |= std::exchange(leader_, leader) != leader;
  if (!isConnected() && Clock::now() >= nextDial_) dial();
  return changed;
}

void MasterConnection::checkAccepted() const {
  if (isConnected()) return;
  for (const Link& link : links_) {
    if (!link.refusal.empty()) throw Error(link.refusal);
    if (link.failedHandshakes < kHangUpsThatMeanRefusal) continue;
    fail(
        "the master at {} refused the connection: the cluster key is wrong, or that is not a Millrace master. Use the "
        "master's cluster.key, with --key-file",
        link.address.toString());
  }
}

std::string MasterConnection::address() const {
  Addresses addresses;
  for (const Link& link : links_) {
    if (!isConnected() || &link == leader_) addresses.push_back(link.address);
  }
  return toString(addresses);
}

void MasterConnection::addPollItems(std::vector<zmq::pollitem_t>& items, bool wantsToSend) {
  for (Link& link : links_) {
    items.push_back(link.monitor.pollItem());
    items.push_back(readable(link.socket));
    if (link.mustAskForTerm || (wantsToSend && &link == leader_)) items.back().events |= ZMQ_POLLOUT;
  }
}

}  // namespace millrace
