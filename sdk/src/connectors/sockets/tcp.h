#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"

// Sockets that never block.
namespace millrace {

struct TcpSocket {
  Descriptor descriptor;
  /// Its peer's address, or for one that listens its own.
  std::string name;
};

/// Throws unless it is `HOST:PORT`.
void checkTcpAddress(const std::string& address);

/// Port 0 takes a free one.
TcpSocket listenOn(const std::string& address);
std::optional<TcpSocket> acceptFrom(const TcpSocket& listener);

/// Waits for up to 3 s, and throws `Unavailable`.
TcpSocket connectTo(const std::string& address);

/// What has gone wrong with the connection since the last call, as `errno` would say it, or 0.
int takeError(const TcpSocket& socket);

}  // namespace millrace
