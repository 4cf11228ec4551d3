#pragma once

#include <millrace/detail/packing.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::detail {

[[noreturn]] void throwDamagedValues();

/// Reads the packed value at `from` and returns its end. A scalar's `data` points at its bits.
[[gnu::always_inline]] inline const char* unpack(const char* from, const char* end, ValueView& value) {
  if (from >= end) throwDamagedValues();
  const auto tag = static_cast<unsigned char>(*from++);
  auto room = static_cast<std::size_t>(end - from);
  std::size_t size = 0;
  if (tag >= kShortStringTag) {
    size = tag - kShortStringTag;
    value = {ValueType::String, size, from};
  } else if (tag - 1U < static_cast<unsigned>(ValueType::Timestamp)) {
    if (room < 8) throwDamagedValues();
    value = {static_cast<ValueType>(tag), load<std::uint64_t>(from), from};
    return from + 8;
  } else {
    if (tag == 0 || tag > static_cast<unsigned>(ValueType::Map) || room < 4) throwDamagedValues();
    size = load<std::uint32_t>(from);
    from += 4;
    room -= 4;
    value = {static_cast<ValueType>(tag), size, from};
  }
  if (size > room) throwDamagedValues();
  return from + size;
}

/// Replaces `values` with views of all the values in `packed`.
void unpackAll(std::string_view packed, std::vector<ValueView>& values);

std::string packAll(std::span<const ValueView> values);

}  // namespace millrace::detail
