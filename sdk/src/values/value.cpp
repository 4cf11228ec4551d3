#include <millrace/value.h>

#include <array>

#include <ostream>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

std::string formatTimestamp(Timestamp time) {
  std::string text;
  appendTime(text, time.time_since_epoch().count());
  return text;
}

}  // namespace

std::string_view toString(ValueType type) {
  constexpr std::array<std::string_view, 9> kNames{"null",   "bool",  "int",  "double", "timestamp",
                                                   "string", "bytes", "list", "map"};
  return kNames.at(static_cast<std::size_t>(type) - 1);
}

void detail::throwIntegerTooLarge(std::uint64_t value) {
  fail("{} does not fit a tuple's signed 64-bit integer; cast it to std::int64_t to keep its bits", value);
}

template <class T>
const T& Value::as(ValueType wanted) const {
  if (type() != wanted) fail("the value has type {}, not {}", millrace::toString(type()), millrace::toString(wanted));
  return std::get<T>(data_);
}

bool Value::asBool() const { return as<bool>(ValueType::Bool); }
std::int64_t Value::asInt() const { return as<std::int64_t>(ValueType::Int); }
double Value::asDouble() const { return as<double>(ValueType::Double); }
Timestamp Value::asTimestamp() const { return as<Timestamp>(ValueType::Timestamp); }
const std::string& Value::asString() const { return as<std::string>(ValueType::String); }
const std::string& Value::asBytes() const { return as<Bytes>(ValueType::Bytes).data; }
const List& Value::asList() const { return as<List>(ValueType::List); }
const Map& Value::asMap() const { return as<Map>(ValueType::Map); }

bool Value::operator==(const Value& other) const { return data_ == other.data_; }

std::ostream& operator<<(std::ostream& out, const Value& value) { return out << value.toString(); }

std::string Value::toString() const {
  std::vector<std::string> parts;
  switch (type()) {
    case ValueType::Null:
      return "null";
    case ValueType::Bool:
      return asBool() ? "true" : "false";
    case ValueType::Int:
      return std::to_string(asInt());
    case ValueType::Double:
      return fmt::format("{}", asDouble());
    case ValueType::Timestamp:
      return formatTimestamp(asTimestamp());
    case ValueType::String:
      return fmt::format("\"{}\"", printable(asString()));
    case ValueType::Bytes:
      return "0x" + toHex(asBytes());
    case ValueType::List:
      for (const Value& element : asList()) parts.push_back(element.toString());
      return fmt::format("[{}]", join(parts));
    case ValueType::Map:
      for (const auto& [key, element] : asMap()) {
        parts.push_back(fmt::format("\"{}\": {}", printable(key), element.toString()));
      }
      break;
  }
  return fmt::format("{{{}}}", join(parts));
}

}  // namespace millrace
