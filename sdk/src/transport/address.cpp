#include "transport/address.h"

#include <netdb.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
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

std::string hostFacing(const Address& address) {
  const AddressList list = lookUp(address);
  const addrinfo& remote = preferred(list);
  const Descriptor socket(::socket(remote.ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sockaddr_storage storage{};
  auto* local = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  if (!socket || ::connect(socket.get(), remote.ai_addr, remote.ai_addrlen) != 0 ||
      ::getsockname(socket.get(), local, &size) != 0) {
    failWithErrno("there is no route to {}", address.toString());
  }
  return numericHost(local, size);
}

bool parsePort(std::string_view text, std::uint16_t& port) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  return error == std::errc() && end == text.end();
}

}  // namespace

Address Address::parse(std::string_view text, std::uint16_t defaultPort) {
  const std::size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool isBracketed = host.starts_with('[') && host.ends_with(']');
  if (isBracketed) host = host.substr(1, host.size() - 2);
  Address address{std::string(host), defaultPort};
  const bool isValid = !host.empty() && isBracketed == address.isIpv6() &&
                       host.find_first_of(", ") == std::string_view::npos &&
                       (colon == std::string_view::npos || parsePort(text.substr(colon + 1), address.port));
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

std::string localHostFacing(const Addresses& addresses) {
  std::string host;
  std::string problem;
  for (const Address& address : addresses) {
    try {
      host = hostFacing(address);
      if (!host.starts_with("127.") && host != "::1") break;
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (host.empty()) throw Error(problem);
  return host;
}

Addresses parseAddresses(std::string_view text, std::uint16_t defaultPort) {
  constexpr std::size_t kMostAddresses = 32;
  std::vector<std::string> words;
  boost::split(words, text, boost::is_any_of(","));
  if (words.size() > kMostAddresses) fail("a list has {} addresses; the limit is {}", words.size(), kMostAddresses);
  Addresses addresses;
  for (const std::string& word : words) addresses.push_back(Address::parse(boost::trim_copy(word), defaultPort));
  return addresses;
}

std::string toString(const Addresses& addresses) {
  std::string text;
  for (const Address& address : addresses) text.append(text.empty() ? "" : ",").append(address.toString());
  return text;
}

std::string machineName() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string parseHost(std::string_view text) {
  const bool isBareIpv6 = !text.starts_with('[') && text.find(':') != text.rfind(':');
  const Address address = isBareIpv6 ? Address{std::string(text), 0} : Address::parse(text, 0);
  if (address.port != 0) fail("'{}' has a port; write the host alone, and give ports with --ports", text);
  return address.host;
}

PortRange PortRange::parse(std::string_view text) {
  const std::size_t dash = text.find('-');
  PortRange range;
  if (!parsePort(text.substr(0, dash), range.first) || !parsePort(text.substr(dash + 1), range.last) ||
      range.first == 0 || range.first > range.last) {
    fail("'{}' is not a range of ports; write FIRST-LAST, such as 7420-7519", text);
  }
  return range;
}

}  // namespace millrace
