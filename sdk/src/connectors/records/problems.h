#pragma once

#include <string>
#include <string_view>

#include "base/fail.h"

namespace millrace {

/// One record cannot be read. The next may be fine.
class Malformed : public Error {
 public:
  using Error::Error;
};

/// Any other `Error` in decoding, such as an ambiguous date, is one of the options, and so is not passed over.
template <class... Arguments>
[[noreturn]] void failRecord(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Malformed(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// The start of `text`, for a message.
inline std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  if (text.size() <= kLongest) return std::string(text);
  // Not in the middle of a character.
  std::size_t size = kLongest;
  while (size > 0 && (text[size] & 0xC0) == 0x80) --size;
  return std::string(text.substr(0, size)) + "...";
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

}  // namespace millrace
