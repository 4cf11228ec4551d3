#pragma once

#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

/// Covers the sealed messages, and the pieces that their checkpoints name.
inline constexpr std::uint32_t kCheckpointFormat = 1;

std::uint64_t checksumOf(std::string_view bytes);

/// `MILLRACE`, the format (4 bytes), the message's checksum (8 bytes), and the message.
std::string seal(const google::protobuf::MessageLite& message);

/// Throws if `sealed` is damaged or of a newer format. `what` names it for the error.
void unseal(std::string_view sealed, google::protobuf::MessageLite& message, std::string_view what);

}  // namespace millrace
