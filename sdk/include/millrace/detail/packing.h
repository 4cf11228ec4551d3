#pragma once

#include <millrace/value.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

// The packed form of a value is a tag byte, then:
//   null, bool, int, double, timestamp   8 bytes
//   a string of under 128 bytes          its bytes; the tag is 0x80 plus their number
//   any other string, bytes, list, map   a 4-byte size, then that many bytes
// A list holds packed values, and a map packed keys and values in turn, sorted by key.
namespace millrace::detail {

static_assert(std::endian::native == std::endian::little, "packed values are little-endian");

inline constexpr unsigned kShortStringTag = 0x80;

/// A value that lives elsewhere: in the arguments of `emit`, or in a batch.
struct ValueView {
  ValueType type = ValueType::Null;
  /// The bits of a scalar, or else the number of bytes at `data`.
  std::uint64_t word = 0;
  const char* data = nullptr;

  bool isScalar() const { return type < ValueType::String; }
  bool isShortString() const { return type == ValueType::String && word < kShortStringTag; }
  std::string_view bytes() const { return {data, word}; }
};

template <class T>
[[gnu::always_inline]] inline T load(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
[[gnu::always_inline]] inline char* store(char* to, T value) {
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

/// `memcpy` without the call for the short strings that most tuples hold.
[[gnu::always_inline]] inline void copyBytes(char* to, const char* from, std::size_t size) {
  if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size >= 4) {
    const std::size_t step = (size >> 3) << 2;
    store(to, load<std::uint32_t>(from));
    store(to + step, load<std::uint32_t>(from + step));
    store(to + size - 4 - step, load<std::uint32_t>(from + size - 4 - step));
    store(to + size - 4, load<std::uint32_t>(from + size - 4));
  } else if (size > 0) {
    to[0] = from[0];
    to[size / 2] = from[size / 2];
    to[size - 1] = from[size - 1];
  }
}

[[gnu::always_inline]] inline std::size_t packedSize(const ValueView& value) {
  if (value.isScalar()) return 9;
  return value.word + (value.isShortString() ? 1 : 5);
}

/// Writes `packedSize(value)` bytes and returns their end.
[[gnu::always_inline]] inline char* pack(char* to, const ValueView& value) {
  if (value.isScalar()) return store(store(to, value.type), value.word);
  if (value.isShortString()) {
    to = store(to, static_cast<std::uint8_t>(kShortStringTag | value.word));
  } else {
    to = store(store(to, value.type), static_cast<std::uint32_t>(value.word));
  }
  copyBytes(to, value.data, value.word);
  return to + value.word;
}

void appendPacked(std::string& to, const ValueView& value);

/// A view of `value`. A list or map is packed into `storage`, which must outlive the view.
ValueView viewOf(const Value& value, std::string& storage);

Value toValue(const ValueView& view);

}  // namespace millrace::detail
