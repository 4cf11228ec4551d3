#include "connectors/files/rotation.h"

#include <algorithm>

#include "connectors/files/compression.h"

namespace millrace {

std::vector<std::string_view> originalsOf(std::string_view path) {
  constexpr std::ptrdiff_t kDateDigits = 8;
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  const std::string_view plain = withoutCompression(path);
  std::vector<std::string_view> originals;
  for (std::size_t at = plain.find_last_not_of("0123456789.-_") + 1; at + 1 < plain.size(); ++at) {
    const std::string_view suffix = plain.substr(at);
    if (!isDigit(suffix[0]) && isDigit(suffix[1]) &&
        (suffix[0] == '.' || std::ranges::count_if(suffix, isDigit) >= kDateDigits))
      originals.push_back(plain.substr(0, at));
  }
  if (plain != path) originals.push_back(plain);
  return originals;
}

bool areGenerations(std::string_view first, std::string_view second) {
  const auto stemOf = [](std::string_view path) {
    const std::vector<std::string_view> originals = originalsOf(path);
    return originals.empty() ? path : originals.front();
  };
  return stemOf(first) == stemOf(second);
}

}  // namespace millrace
