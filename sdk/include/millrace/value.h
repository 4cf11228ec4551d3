#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace millrace {

/// The numbers are part of the tuple format.
enum class ValueType : std::uint8_t { Null = 1, Bool, Int, Double, Timestamp, String, Bytes, List, Map };

std::string_view toString(ValueType type);

using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

/// Binary data. A string may hold any bytes too; this type says that they are not text.
struct Bytes {
  std::string data;
  bool operator==(const Bytes&) const = default;
};

class Value;
using List = std::vector<Value>;
using Map = std::map<std::string, Value, std::less<>>;

namespace detail {

[[noreturn]] void throwIntegerTooLarge(std::uint64_t value);

template <std::integral T>
std::int64_t toInt64(T value) {
  if constexpr (std::unsigned_integral<T> && sizeof(T) == sizeof(std::int64_t)) {
    if (value > INT64_MAX) throwIntegerTooLarge(value);
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace detail

/// One value of any type, owning its data. Tuples do not need it for scalars and strings; lists and maps hold it.
class Value {
 public:
  Value() = default;
  Value(std::nullptr_t) {}
  template <std::same_as<bool> T>
  Value(T value) : data_(value) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T value) : data_(detail::toInt64(value)) {}
  Value(double value) : data_(value) {}
  Value(Timestamp value) : data_(value) {}
  Value(std::string value) : data_(std::move(value)) {}
  Value(std::string_view value) : data_(std::string(value)) {}
  Value(const char* value) : data_(std::string(value)) {}
  Value(Bytes value) : data_(std::move(value)) {}
  Value(List value) : data_(std::move(value)) {}
  Value(Map value) : data_(std::move(value)) {}

  ValueType type() const { return static_cast<ValueType>(data_.index() + 1); }
  bool isNull() const { return type() == ValueType::Null; }

  /// Each throws `Error` if the value has another type.
  bool asBool() const;
  std::int64_t asInt() const;
  double asDouble() const;
  Timestamp asTimestamp() const;
  const std::string& asString() const;
  const std::string& asBytes() const;
  const List& asList() const;
  const Map& asMap() const;

  /// For people: strings are quoted, and control characters are escaped.
  std::string toString() const;

  bool operator==(const Value& other) const;

 private:
  template <class T>
  const T& as(ValueType wanted) const;

  std::variant<std::monostate, bool, std::int64_t, double, Timestamp, std::string, Bytes, List, Map> data_;
};

/// Writes `value.toString()`.
std::ostream& operator<<(std::ostream& out, const Value& value);

}  // namespace millrace
