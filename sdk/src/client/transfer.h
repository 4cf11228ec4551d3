#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/master_client.h"

namespace millrace {

/// Objects travel to and from the master's store in parts of this size.
inline constexpr std::size_t kPartBytes = std::size_t{1} << 20;

inline constexpr std::size_t kUploadIdDigits = 16;

/// `readPart(offset)` returns `kPartBytes` bytes, or fewer at the end.
void upload(MasterClient& master, const std::string& name, const std::function<std::string(std::uint64_t)>& readPart);

void download(MasterClient& master, const std::string& name, const std::function<void(std::string_view)>& takePart);

}  // namespace millrace
