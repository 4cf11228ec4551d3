#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/master_client.h"

namespace millrace {

/// Objects travel to and from the master's store in parts of this size.
inline constexpr std::size_t kPartBytes = std::size_t{1} << 20;

inline constexpr std::size_t kUploadIdDigits = 16;

/// Calls a master.
using Ask = std::function<pb::Reply(pb::Request)>;

/// `readPart(offset)` returns `kPartBytes` bytes, or fewer at the end.
void upload(const Ask& master, const std::string& name, const std::function<std::string(std::uint64_t)>& readPart);

void download(const Ask& master, const std::string& name, const std::function<void(std::string_view)>& takePart);

inline Ask asking(MasterClient& master) {
  return [&master](pb::Request request) { return master.call(std::move(request)); };
}

}  // namespace millrace
