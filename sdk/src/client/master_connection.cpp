#include "client/master_connection.h"

#include "base/fail.h"

namespace millrace {
namespace {

constexpr int kRefusals = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL;
constexpr int kEvents =
    ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_DISCONNECTED | kRefusals;
/// A master with another key just hangs up, as does one that dies; but that one does not do so repeatedly.
constexpr int kHangUpsThatMeanRefusal = 4;

}  // namespace

MasterConnection::MasterConnection(Network& network, const Address& master)
    : master_(master), socket_(network.socket(zmq::socket_type::dealer)), monitor_(network, socket_, kEvents) {
  socket_.set(zmq::sockopt::immediate, true);
  socket_.set(zmq::sockopt::sndhwm, 16);
  network.connect(socket_, master);
}

bool MasterConnection::send(pb::Request& request) {
  request.set_protocol_version(kProtocolVersion);
  return trySend(socket_, toMessage(request));
}

std::optional<pb::Reply> MasterConnection::receive() {
  while (const std::optional<zmq::message_t> message = tryReceive(socket_)) {
    pb::Reply reply;
    if (reply.ParseFromArray(message->data(), static_cast<int>(message->size()))) return reply;
  }
  return std::nullopt;
}

bool MasterConnection::update() {
  bool changed = false;
  while (const auto event = monitor_.next()) {
    const bool nowConnected = event->kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    changed |= std::exchange(connected_, nowConnected) != nowConnected;
    if (nowConnected) failedHandshakes_ = 0;
    if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL) ++failedHandshakes_;
    if ((event->kind & kRefusals) != 0) failedHandshakes_ = kHangUpsThatMeanRefusal;
  }
  return changed;
}

void MasterConnection::checkKey() const {
  if (failedHandshakes_ < kHangUpsThatMeanRefusal) return;
  fail(
      "the master at {} refused the connection: the cluster key is wrong, or that is not a Millrace master. Use the "
      "master's cluster.key, with --key-file",
      master_.toString());
}

void MasterConnection::addPollItems(std::vector<zmq::pollitem_t>& items, bool wantsToSend) {
  items.push_back(monitor_.pollItem());
  items.push_back(readable(socket_));
  if (wantsToSend) items.back().events |= ZMQ_POLLOUT;
}

}  // namespace millrace
