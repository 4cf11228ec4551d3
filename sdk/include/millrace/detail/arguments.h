#pragma once

#include <millrace/detail/packing.h>
#include <millrace/error.h>
#include <millrace/value.h>

#include <bit>
#include <chrono>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

// Turns the arguments of `emit` into views. Scalars and strings are viewed in place; the rest is first packed into a
// temporary that lasts until `emit` returns.
namespace millrace::detail {

template <class T>
concept ProtobufMessage = requires(T& message, std::string* bytes) {
  { message.SerializeToString(bytes) } -> std::same_as<bool>;
  { message.ParseFromArray(bytes->data(), 0) } -> std::same_as<bool>;
};

template <class T>
concept SystemTime = std::same_as<typename T::clock, std::chrono::system_clock>;

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;

template <ProtobufMessage T>
std::string serialize(const T& message) {
  std::string bytes;
  if (!message.SerializeToString(&bytes)) throw Error("cannot serialize a " + std::string(message.GetTypeName()));
  return bytes;
}

template <class T>
concept ViewedInPlace = std::is_arithmetic_v<T> || std::is_null_pointer_v<T> || SystemTime<T> ||
                        std::same_as<T, Bytes> || std::convertible_to<const T&, std::string_view>;

template <ViewedInPlace T>
[[gnu::always_inline]] inline ValueView viewOf(const T& value) {
  if constexpr (std::is_null_pointer_v<T>) {
    return {};
  } else if constexpr (std::same_as<T, bool>) {
    return {ValueType::Bool, value ? 1U : 0U};
  } else if constexpr (std::same_as<T, char>) {
    return {ValueType::String, 1, &value};
  } else if constexpr (std::integral<T>) {
    return {ValueType::Int, static_cast<std::uint64_t>(toInt64(value))};
  } else if constexpr (std::floating_point<T>) {
    return {ValueType::Double, std::bit_cast<std::uint64_t>(static_cast<double>(value))};
  } else if constexpr (SystemTime<T>) {
    const auto sinceEpoch = std::chrono::floor<Timestamp::duration>(value).time_since_epoch();
    return {ValueType::Timestamp, static_cast<std::uint64_t>(sinceEpoch.count())};
  } else if constexpr (std::same_as<T, Bytes>) {
    return {ValueType::Bytes, value.data.size(), value.data.data()};
  } else {
    const std::string_view text = value;
    return {ValueType::String, text.size(), text.data()};
  }
}

template <class T>
Value convertToValue(const T& value) {
  if constexpr (ViewedInPlace<T>) {
    return toValue(viewOf(value));
  } else if constexpr (std::convertible_to<const T&, Value>) {
    return value;
  } else if constexpr (ProtobufMessage<T>) {
    return Bytes{serialize(value)};
  } else if constexpr (Optional<T>) {
    return value ? convertToValue(*value) : Value();
  } else if constexpr (requires { typename T::mapped_type; }) {
    Map map;
    for (const auto& [key, element] : value) map.emplace(key, convertToValue(element));
    return map;
  } else {
    static_assert(
        requires { value.begin(); },
        "emit takes null, bool, numbers, strings, Bytes, system-clock times, "
        "protobuf messages, and optionals, containers and string-keyed maps of them");
    List list;
    for (const auto& element : value) list.push_back(convertToValue(element));
    return list;
  }
}

template <class T>
class Argument {
 public:
  explicit Argument(const T& value) {
    if constexpr (std::same_as<T, Value>) {
      view_ = viewOf(value, storage_);
    } else {
      converted_ = convertToValue(value);
      view_ = viewOf(converted_, storage_);
    }
  }
  Argument(const Argument&) = delete;
  Argument& operator=(const Argument&) = delete;

  ValueView view() const { return view_; }

 private:
  Value converted_;
  std::string storage_;
  ValueView view_;
};

template <ViewedInPlace T>
class Argument<T> {
 public:
  [[gnu::always_inline]] explicit Argument(const T& value) : view_(viewOf(value)) {}
  [[gnu::always_inline]] ValueView view() const { return view_; }

 private:
  ValueView view_;
};

}  // namespace millrace::detail
