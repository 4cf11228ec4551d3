#include "base/text.h"

#include <fmt/core.h>
#include <millrace/limits.h>

#include <random>

namespace millrace {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

std::string escapeControls(std::string_view text, bool keepLineFeeds) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '\n') {
      escaped += keepLineFeeds ? "\n" : "\\n";
    } else if (c == '\t') {
      escaped += "\\t";
    } else if (byte < 0x20 || byte == 0x7f) {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += c;
    }
  }
  return escaped;
}

}  // namespace

std::string printable(std::string_view text) { return escapeControls(text, false); }
std::string printableLines(std::string_view text) { return escapeControls(text, true); }

bool isPrintableName(std::string_view name) {
  return !name.empty() && name.size() <= limits::kNameBytes && printable(name) == name;
}

std::string toHex(std::string_view bytes) {
  std::string hex;
  for (const char c : bytes) {
    hex += kHexDigits[static_cast<unsigned char>(c) >> 4];
    hex += kHexDigits[c & 15];
  }
  return hex;
}

std::string randomHex(std::size_t digits) {
  std::random_device random("/dev/urandom");
  std::string hex(digits, '0');
  for (char& digit : hex) digit = kHexDigits[random() & 15];
  return hex;
}

std::string abbreviate(double count) {
  if (count >= 1e9) return fmt::format("{:.1f}G", count / 1e9);
  if (count >= 1e6) return fmt::format("{:.1f}M", count / 1e6);
  if (count >= 1e4) return fmt::format("{:.1f}k", count / 1e3);
  return fmt::format("{:.0f}", count);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace millrace
