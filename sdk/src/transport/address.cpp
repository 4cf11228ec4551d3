#include "transport/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <memory>

#include "base/descriptor.h"
#include "base/fail.h"

namespace millrace {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

AddressList lookUp(const Address& address) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_DGRAM;
  addrinfo* found = nullptr;
  const int error = ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found);
  if (error != 0) fail("cannot resolve the host '{}': {}", address.host, ::gai_strerror(error));
  return {found, ::freeaddrinfo};
}

/// IPv4 where there is a choice, so that both ends of `localhost` choose alike.
const addrinfo& preferred(const AddressList& list) {
  for (const addrinfo* entry = list.get(); entry != nullptr; entry = entry->ai_next) {
    if (entry->ai_family == AF_INET) return *entry;
  }
  return *list;
}

std::string numericHost(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  ::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  return host.data();
}

}  // namespace

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool isBracketed = host.starts_with('[') && host.ends_with(']');
  if (isBracketed) host = host.substr(1, host.size() - 2);
  Address address{std::string(host)};
  bool isValid = !host.empty() && isBracketed == address.isIpv6();
  if (colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), address.port);
    isValid = isValid && error == std::errc() && end == text.data() + text.size();
  }
  if (!isValid) fail("'{}' is not an address; write HOST:PORT, or [IPV6]:PORT", text);
  return address;
}

std::string Address::toString() const {
  return isIpv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Address Address::resolve() const {
  const AddressList list = lookUp(*this);
  return {numericHost(preferred(list).ai_addr, preferred(list).ai_addrlen), port};
}

std::string Address::localHostFacing() const {
  const AddressList list = lookUp(*this);
  const addrinfo& remote = preferred(list);
  const Descriptor socket(::socket(remote.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (!socket || ::connect(socket.get(), remote.ai_addr, remote.ai_addrlen) != 0 ||
      ::getsockname(socket.get(), local, &size) != 0) {
    failWithErrno("there is no route to {}", toString());
  }
  return numericHost(local, size);
}

}  // namespace millrace
