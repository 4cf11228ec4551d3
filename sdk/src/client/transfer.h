#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "client/master_client.h"

namespace millrace {

/// Objects travel to and from the master's store in pieces of this size.
inline constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

inline constexpr std::size_t kUploadIdDigits = 16;

/// `readPiece(offset)` returns `kPieceBytes` bytes, or fewer at the end.
void upload(MasterClient& master, const std::string& name, const std::function<std::string(std::uint64_t)>& readPiece);

void download(MasterClient& master, const std::string& name, const std::function<void(std::string_view)>& takePiece);

}  // namespace millrace
