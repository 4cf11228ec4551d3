#pragma once

#include <millrace/detail/aggregator.h>

#include "windows/plain_states.h"

namespace millrace {

/// One of a window's aggregates that is added without a call.
struct PlainPart {
  using Kind = detail::Aggregator::Kind;

  [[gnu::always_inline]] void add(char* states, const detail::ValueView& value) const {
    void* const state = states + offset;
    if (kind == Kind::Sum) return static_cast<SumState*>(state)->add(value);
    if (kind == Kind::Count) return void(++*static_cast<std::int64_t*>(state));
    if (kind == Kind::Mean) return static_cast<MeanState*>(state)->add(value);
    kind == Kind::Min ? static_cast<ExtremeState<false>*>(state)->add(value)
                      : static_cast<ExtremeState<true>*>(state)->add(value);
  }
  bool takes(ValueType type) const { return (types >> static_cast<unsigned>(type) & 1) != 0; }

  Kind kind;
  std::uint32_t field;
  std::uint32_t offset;
  /// A bit for each type that it takes.
  std::uint32_t types;
};

/// Only a combiner's table sees it, so it need not be the hash that chooses tasks.
inline std::uint32_t quickHash(std::uint64_t low, std::uint64_t high) {
  return static_cast<std::uint32_t>(((low * 0xD6E8FEB86659FD93 >> 17) + high) * 0x9E3779B97F4A7C15 >> 32);
}

/// The first half of a scalar as a key.
inline constexpr std::uint64_t tagOfKey(ValueType type) { return std::uint64_t{static_cast<std::uint8_t>(type)} << 56; }

}  // namespace millrace
