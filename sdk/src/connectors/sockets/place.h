#pragma once

#include <millrace/sockets.h>

#include "base/fail.h"

namespace millrace {

inline constexpr const char* kInputCaveat = "reads a socket, which cannot replay";
inline constexpr const char* kOutputCaveat =
    "writes to a socket, where a restart repeats records and a lost connection drops those under way";

/// The one address that was given.
inline const std::string& addressOf(const SocketPlace& place) {
  if (place.listen.empty() == place.connect.empty()) fail("give one of the options 'listen' and 'connect'");
  return place.listen.empty() ? place.connect : place.listen;
}

}  // namespace millrace
