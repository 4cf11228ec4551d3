#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

inline constexpr std::uint16_t kDefaultMasterPort = 7410;

struct Address {
  std::string host;
  std::uint16_t port = kDefaultMasterPort;

  /// Takes `HOST`, `HOST:PORT` or `[IPV6]:PORT`.
  static Address parse(std::string_view text);

  std::string toString() const;
  bool isIpv6() const { return host.find(':') != std::string::npos; }

  /// The same with a numeric host.
  Address resolve() const;
  /// This host's address on the route to this one. Nothing is sent.
  std::string localHostFacing() const;
};

}  // namespace millrace
