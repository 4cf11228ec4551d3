#include "base/text.h"

#include <fmt/core.h>
#include <millrace/limits.h>

#include <chrono>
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

std::size_t countOf(char c, std::string_view text) {
  // Counting in a byte lets the compiler compare a whole vector at a time.
  constexpr std::size_t kBlock = 224;
  std::size_t total = 0;
  for (std::size_t at = 0; at < text.size(); at += kBlock) {
    std::uint8_t count = 0;
    for (const char each : text.substr(at, kBlock)) count += each == c ? 1 : 0;
    total += count;
  }
  return total;
}

void appendTime(std::string& to, std::int64_t unixMicros) {
  using namespace std::chrono;
  constexpr std::int64_t kDay = microseconds(24h).count();
  const std::int64_t day = unixMicros / kDay - (unixMicros % kDay < 0 ? 1 : 0);
  const std::int64_t micros = (unixMicros % kDay + kDay) % kDay;
  // The calendar repeats after 400 years, and `year` holds fewer than a timestamp can.
  constexpr std::int64_t kEraDays = 146097;
  const year_month_day date{sys_days(days(day % kEraDays))};
  const std::int64_t year = static_cast<int>(date.year()) + day / kEraDays * 400;
  if (year < 0) to += '-';
  if (std::abs(year) > 9999) appendNumber(to, std::abs(year) / 10000);
  std::array text = std::to_array("0000-00-00T00:00:00.000000");
  const auto put = [&](std::size_t end, std::size_t digits, std::int64_t number) {
    for (; digits > 0; --digits, number /= 10) text[--end] = static_cast<char>('0' + number % 10);
  };
  put(4, 4, std::abs(year));
  put(7, 2, static_cast<unsigned>(date.month()));
  put(10, 2, static_cast<unsigned>(date.day()));
  put(13, 2, micros / 3600000000);
  put(16, 2, micros / 60000000 % 60);
  put(19, 2, micros / 1000000 % 60);
  put(26, 6, micros % 1000000);
  const std::string_view whole(text.data(), 26);
  to.append(whole.substr(0, micros % 1000000 == 0 ? 19 : whole.find_last_not_of('0') + 1)) += 'Z';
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
