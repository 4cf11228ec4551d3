#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace millrace {

/// Settings by name, filled by `builder.put`, then `-D key=value`, then the unit's own `put` and its options;
/// the last one wins. A getter throws `Error` for a value that does not parse, and for a missing key unless it is given
/// a fallback.
class Config {
 public:
  using Entries = std::map<std::string, std::string, std::less<>>;

  void put(std::string key, std::string value) { entries_.insert_or_assign(std::move(key), std::move(value)); }
  void put(std::string key, double value);
  template <std::integral T>
  void put(std::string key, T value) {
    if constexpr (std::same_as<T, bool>) {
      put(std::move(key), std::string(value ? "true" : "false"));
    } else {
      put(std::move(key), std::to_string(value));
    }
  }

  bool has(std::string_view key) const { return entries_.contains(key); }

  const std::string& getString(std::string_view key) const;
  std::int64_t getInt(std::string_view key) const;
  double getDouble(std::string_view key) const;
  /// Takes true, yes, on or 1, and false, no, off or 0, in any letter case.
  bool getBool(std::string_view key) const;

  std::string getString(std::string_view key, std::string_view fallback) const {
    return has(key) ? getString(key) : std::string(fallback);
  }
  std::int64_t getInt(std::string_view key, std::int64_t fallback) const { return has(key) ? getInt(key) : fallback; }
  double getDouble(std::string_view key, double fallback) const { return has(key) ? getDouble(key) : fallback; }
  bool getBool(std::string_view key, bool fallback) const { return has(key) ? getBool(key) : fallback; }

  const Entries& entries() const { return entries_; }

 private:
  Entries entries_;
};

}  // namespace millrace
