#pragma once

#include <functional>
#include <string>

#include "base/file.h"

namespace millrace {

inline constexpr std::size_t kSha256Digits = 64;

/// In hexadecimal.
std::string sha256OfFile(const fs::path& path);
std::string sha256Of(std::string_view bytes);
/// `next` gives the bytes in parts, and then none.
std::string sha256OfParts(const std::function<std::string_view()>& next);

}  // namespace millrace
