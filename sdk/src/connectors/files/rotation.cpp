#include "connectors/files/rotation.h"

#include <algorithm>

#include "connectors/files/compression.h"

namespace millrace {

namespace {

/// Where a number such as `.1`, or a date, could start that ends `name`.
std::vector<std::size_t> startsOfGeneration(std::string_view name) {
  constexpr std::ptrdiff_t kDateDigits = 8;
  const auto isDigit = [](char c) { return c >= '0' && c <= '9'; };
  std::vector<std::size_t> starts;
  for (std::size_t at = name.find_last_not_of("0123456789.-_") + 1; at + 1 < name.size(); ++at) {
    const std::string_view suffix = name.substr(at);
    if (!isDigit(suffix[0]) && isDigit(suffix[1]) &&
        (suffix[0] == '.' || std::ranges::count_if(suffix, isDigit) >= kDateDigits))
      starts.push_back(at);
  }
  return starts;
}

}  // namespace

std::vector<std::string> originalsOf(std::string_view path) {
  const std::string_view plain = withoutCompression(path);
  std::vector<std::string> originals;
  for (const std::size_t start : startsOfGeneration(plain)) originals.emplace_back(plain.substr(0, start));
  if (const std::size_t extension = plain.find_last_of("./");
      originals.empty() && extension != std::string_view::npos && plain[extension] == '.') {
    for (const std::size_t start : startsOfGeneration(plain.substr(0, extension)))
      originals.emplace_back(plain.substr(0, start)).append(plain.substr(extension));
  }
  if (plain != path) originals.emplace_back(plain);
  return originals;
}

bool areGenerations(std::string_view first, std::string_view second) {
  const auto stemOf = [](std::string_view path) {
    const std::vector<std::string> originals = originalsOf(path);
    return originals.empty() ? std::string(path) : originals.front();
  };
  return stemOf(first) == stemOf(second);
}

}  // namespace millrace
