#include <millrace/config.h>
#include <strings.h>

#include <charconv>

#include "base/fail.h"

namespace millrace {
namespace {

template <class Number>
Number parseNumber(std::string_view key, std::string_view text, std::string_view kind) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the setting '{}' is '{}', which is not {}", key, text, kind);
  }
  return number;
}

}  // namespace

void Config::put(std::string key, double value) { put(std::move(key), fmt::format("{}", value)); }

const std::string& Config::getString(std::string_view key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) fail("the setting '{0}' is missing; give it with -D {0}=VALUE or builder.put", key);
  return found->second;
}

std::int64_t Config::getInt(std::string_view key) const {
  return parseNumber<std::int64_t>(key, getString(key), "a 64-bit whole number");
}

double Config::getDouble(std::string_view key) const { return parseNumber<double>(key, getString(key), "a number"); }

bool Config::getBool(std::string_view key) const {
  const std::string& text = getString(key);
  for (const char* word : {"true", "yes", "on", "1"}) {
    if (::strcasecmp(text.c_str(), word) == 0) return true;
  }
  for (const char* word : {"false", "no", "off", "0"}) {
    if (::strcasecmp(text.c_str(), word) == 0) return false;
  }
  fail("the setting '{}' is '{}', which is neither true nor false", key, text);
}

}  // namespace millrace
