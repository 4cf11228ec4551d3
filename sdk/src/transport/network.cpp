#include "transport/network.h"

#include <millrace/detail/packing.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

/// Retries `operation`, which returns what a libzmq call does, while signals interrupt it.
template <class Operation>
bool succeeds(Operation operation) {
  while (operation() < 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

Network::Network(ClusterKey key) : key_(std::move(key)) { context_.set(zmq::ctxopt::max_sockets, 8192); }

Network::~Network() {
  context_.shutdown();
  if (authenticator_.joinable()) authenticator_.join();
}

zmq::socket_t Network::socket(zmq::socket_type type) {
  zmq::socket_t socket(context_, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::reconnect_ivl, 25);
  socket.set(zmq::sockopt::reconnect_ivl_max, 200);
  socket.set(zmq::sockopt::connect_timeout, 2000);
  return socket;
}

void Network::prepareToListen(zmq::socket_t& socket, const Address& numeric) {
  if (!authenticator_.joinable()) {
    // CURVE alone would admit any client that knows the public key.
    zmq::socket_t handler = this->socket(zmq::socket_type::rep);
    handler.bind("inproc://zeromq.zap.01");
    authenticator_ = std::thread(&Network::answerAuthentications, this, std::move(handler));
  }
  socket.set(zmq::sockopt::curve_server, true);
  socket.set(zmq::sockopt::curve_secretkey, key_.secret());
  socket.set(zmq::sockopt::ipv6, numeric.isIpv6());
  socket.set(zmq::sockopt::backlog, 1024);
  // Only to free the connections of hosts that have vanished.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 600);
}

Address Network::listen(zmq::socket_t& socket, const Address& address) {
  return listen(socket, address.host, {address.port, address.port});
}

Address Network::listen(zmq::socket_t& socket, const std::string& host, PortRange ports) {
  Address numeric = Address{host}.resolve();
  prepareToListen(socket, numeric);
  const unsigned count = ports.last - ports.first + 1U;
  // Workers that start together begin at different ports.
  const auto start = static_cast<unsigned>(::getpid());
  for (unsigned tried = 0; tried < count; ++tried) {
    numeric.port = static_cast<std::uint16_t>(ports.first + (start + tried) % count);
    const std::string endpoint = "tcp://" + numeric.toString();
    if (succeeds([&] { return ::zmq_bind(socket.handle(), endpoint.c_str()); }))
      return Address::parse(socket.get(zmq::sockopt::last_endpoint).substr(std::string_view("tcp://").size()));
    if (errno != EADDRINUSE) break;
  }
  const std::string reason = ::zmq_strerror(errno);
  fail("cannot listen on {}{}: {}", Address{host, ports.first}.toString(),
       count > 1 ? fmt::format(" to {}, the slave's --ports", ports.last) : "", reason);
}

void Network::disconnect(zmq::socket_t& socket, const Address& address) {
  const std::string endpoint = "tcp://" + address.toString();
  succeeds([&] { return ::zmq_disconnect(socket.handle(), endpoint.c_str()); });
}

void Network::connect(zmq::socket_t& socket, const Address& address) {
  const Address numeric = address.resolve();
  // Left to itself, TCP would not notice a peer that went away during a cut, and would take minutes to try again.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 3);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 1);
  socket.set(zmq::sockopt::tcp_maxrt, 8000);
  socket.set(zmq::sockopt::curve_serverkey, key_.publicKey());
  socket.set(zmq::sockopt::curve_publickey, key_.publicKey());
  socket.set(zmq::sockopt::curve_secretkey, key_.secret());
  socket.set(zmq::sockopt::ipv6, numeric.isIpv6());
  const std::string endpoint = "tcp://" + numeric.toString();
  if (!succeeds([&] { return ::zmq_connect(socket.handle(), endpoint.c_str()); })) {
    fail("cannot connect to {}: {}", address.toString(), ::zmq_strerror(errno));
  }
}

void Network::answerAuthentications(zmq::socket_t handler) const {
  constexpr std::size_t kRequestIdPart = 1;
  constexpr std::size_t kMechanismPart = 5;
  constexpr std::size_t kClientKeyPart = 6;
  std::array<std::uint8_t, 32> allowed{};
  ::zmq_z85_decode(allowed.data(), key_.publicKey().c_str());
  while (true) {
    std::vector<zmq::message_t> request;
    do {
      zmq::message_t& part = request.emplace_back();
      if (!succeeds([&] { return ::zmq_msg_recv(part.handle(), handler.handle(), 0); })) return;
    } while (request.back().more());
    const bool admitted = request.size() > kClientKeyPart && request[kMechanismPart].to_string_view() == "CURVE" &&
                          request[kClientKeyPart] == zmq::message_t(allowed.data(), allowed.size());
    const std::array<std::string_view, 6> reply{
        "1.0", request.at(kRequestIdPart).to_string_view(), admitted ? "200" : "400", "", "", ""};
    for (const std::string_view& part : reply) {
      trySend(handler, zmq::message_t(part.data(), part.size()), &part != &reply.back());
    }
  }
}

bool trySend(zmq::socket_t& socket, zmq::message_t message, bool more) {
  const int flags = ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0);
  return succeeds([&] { return ::zmq_msg_send(message.handle(), socket.handle(), flags); });
}

std::optional<zmq::message_t> tryReceive(zmq::socket_t& socket) {
  zmq::message_t message;
  if (!succeeds([&] { return ::zmq_msg_recv(message.handle(), socket.handle(), ZMQ_DONTWAIT); })) return std::nullopt;
  return message;
}

void waitForSockets(std::span<zmq::pollitem_t> items, Duration timeout) {
  const auto millis = std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Duration::zero()));
  if (::zmq_poll(items.data(), static_cast<int>(items.size()), millis.count()) < 0 && errno != EINTR) {
    failWithErrno("cannot poll");
  }
}

SocketMonitor::SocketMonitor(Network& network, zmq::socket_t& watched, int events)
    : watched_(watched), events_(network.socket(zmq::socket_type::pair)) {
  const std::string endpoint = "inproc://monitor-" + randomHex(16);
  if (::zmq_socket_monitor(watched.handle(), endpoint.c_str(), events) != 0) failWithErrno("cannot monitor a socket");
  // An event that cannot be delivered blocks ZeroMQ's own thread, so there is no bound, and the monitor stops first.
  events_.set(zmq::sockopt::rcvhwm, 0);
  events_.connect(endpoint);
}

SocketMonitor::~SocketMonitor() { ::zmq_socket_monitor(watched_.handle(), nullptr, 0); }

std::optional<SocketMonitor::Event> SocketMonitor::next() {
  const std::optional<zmq::message_t> event = tryReceive(events_);
  if (!event) return std::nullopt;
  tryReceive(events_);  // The endpoint's name.
  return Event{detail::load<std::uint16_t>(event->data<char>()), detail::load<std::int32_t>(event->data<char>() + 2)};
}

}  // namespace millrace
