#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// `text` with control characters escaped, so that a terminal shows it rather than obeys it.
std::string printable(std::string_view text);
/// Not empty, within `limits::kNameBytes`, and without control characters.
bool isPrintableName(std::string_view name);
/// The same as `printable`, keeping line feeds.
std::string printableLines(std::string_view text);

inline std::string_view withoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::size_t countOf(char c, std::string_view text);

/// The shortest text that reads back as the same number.
template <class Number>
void appendNumber(std::string& to, Number number) {
  std::array<char, 32> digits;
  to.append(digits.data(),
            static_cast<std::size_t>(std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data()));
}
/// ISO 8601 in UTC, with as many of six decimals as are needed.
void appendTime(std::string& to, std::int64_t unixMicros);

std::string toHex(std::string_view bytes);
inline bool isHex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}
/// `digits` random hexadecimal digits.
std::string randomHex(std::size_t digits);

/// Such as `950`, `12.5k` or `54.0M`.
std::string abbreviate(double count);
/// Such as `1 slave` or `2 slaves`.
std::string counted(std::uint64_t count, std::string_view noun);

/// Such as `; did you mean 'word'?` for the nearest of `names`, or an empty string if none is near.
std::string suggestion(std::string_view given, const std::vector<std::string>& names);

template <class Range>
std::string join(const Range& parts, std::string_view separator = ", ") {
  std::string joined;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) joined += separator;
    joined += part;
    first = false;
  }
  return joined;
}

}  // namespace millrace
