#include "connectors/sockets/tcp.h"

#include <millrace/outage.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "base/fail.h"
#include "transport/address.h"

namespace millrace {
namespace {

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

std::unique_ptr<addrinfo, void (*)(addrinfo*)> lookUp(const std::string& text) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  try {
    const Address address = Address::parse(text).resolve();
    if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0)
      fail("cannot resolve '{}'", text);
  } catch (const Error& error) {
    throw Unavailable(error.what());
  }
  return {found, ::freeaddrinfo};
}

std::string nameOf(int socket, int (*get)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (get(socket, address, &size) != 0 || ::getnameinfo(address, size, host.data(), host.size(), port.data(),
                                                        port.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0)
    return "a peer that has gone";
  return Address{host.data(), static_cast<std::uint16_t>(std::stoi(port.data()))}.toString();
}

/// Accepted sockets take these from their listener. A peer that has vanished is noticed within a minute.
Descriptor openSocket(const addrinfo& address) {
  Descriptor socket(::socket(address.ai_family, SOCK_STREAM | kFlags, 0));
  if (!socket) failWithErrno("cannot open a socket");
  constexpr std::array<std::array<int, 3>, 6> kOptions{{{SOL_SOCKET, SO_REUSEADDR, 1},
                                                        {SOL_SOCKET, SO_KEEPALIVE, 1},
                                                        {IPPROTO_TCP, TCP_NODELAY, 1},
                                                        {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                                        {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                                        {IPPROTO_TCP, TCP_KEEPCNT, 3}}};
  for (const auto& [level, name, value] : kOptions) ::setsockopt(socket.get(), level, name, &value, sizeof value);
  return socket;
}

}  // namespace

void checkTcpAddress(const std::string& address) {
  if (!address.ends_with(fmt::format(":{}", Address::parse(address).port)))
    fail("'{}' has no port; write HOST:PORT", address);
}

TcpSocket listenOn(const std::string& address) {
  const auto found = lookUp(address);
  Descriptor socket = openSocket(*found);
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 || ::listen(socket.get(), SOMAXCONN) != 0)
    failWithErrno("cannot listen on {}", address);
  std::string name = nameOf(socket.get(), ::getsockname);
  return {std::move(socket), std::move(name)};
}

std::optional<TcpSocket> acceptFrom(const TcpSocket& listener) {
  Descriptor socket(::accept4(listener.descriptor.get(), nullptr, nullptr, kFlags));
  if (!socket && (errno == EMFILE || errno == ENFILE)) failWithErrno("cannot accept on {}", listener.name);
  if (!socket) return std::nullopt;
  std::string name = nameOf(socket.get(), ::getpeername);
  return TcpSocket{std::move(socket), std::move(name)};
}

int takeError(const TcpSocket& socket) {
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(socket.descriptor.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

TcpSocket connectTo(const std::string& address) {
  const auto found = lookUp(address);
  TcpSocket socket{openSocket(*found), address};
  int error = ::connect(socket.descriptor.get(), found->ai_addr, found->ai_addrlen) == 0 ? 0 : errno;
  if (error == EINPROGRESS) {
    std::array<pollfd, 1> ready{{{socket.descriptor.get(), POLLOUT, 0}}};
    waitForDescriptors(ready, 3s);
    error = ready[0].revents != 0 ? takeError(socket) : ETIMEDOUT;
  }
  if (error != 0)
    throw Unavailable(fmt::format("cannot connect to {}: {}", address, std::generic_category().message(error)));
  return socket;
}

}  // namespace millrace
