#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

inline constexpr std::uint16_t kDefaultMasterPort = 7410;

struct Address {
  std::string host;
  std::uint16_t port = kDefaultMasterPort;

  /// Takes `HOST`, `HOST:PORT` or `[IPV6]:PORT`.
  static Address parse(std::string_view text, std::uint16_t defaultPort = kDefaultMasterPort);

  std::string toString() const;
  bool isIpv6() const { return host.find(':') != std::string::npos; }

  /// The same with a numeric host.
  Address resolve() const;

  bool isWildcard() const { return host == "0.0.0.0" || host == "::"; }

  bool operator==(const Address&) const = default;
};

using Addresses = std::vector<Address>;

/// With commas between them, and perhaps spaces.
Addresses parseAddresses(std::string_view text, std::uint16_t defaultPort = kDefaultMasterPort);
std::string toString(const Addresses& addresses);

/// This host's address on the route to one of these, which is not a loopback address if that can be helped. Nothing is
/// sent.
std::string localHostFacing(const Addresses& addresses);
std::string machineName();

/// A host alone: a name or an address, which for IPv6 may have brackets.
std::string parseHost(std::string_view text);

/// With both ends. Port 0 stands for any that is free.
struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;

  /// Takes `FIRST-LAST` or one port.
  static PortRange parse(std::string_view text);
};

}  // namespace millrace
