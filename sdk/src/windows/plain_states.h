#pragma once

#include <millrace/detail/packing.h>

#include <cmath>
#include <cstdint>

// The states of the aggregates that are added without a call. Each `add` takes null, and what `accepts` says.
namespace millrace {

inline double asNumber(const detail::ValueView& value) {
  return value.type == ValueType::Double ? std::bit_cast<double>(value.word)
                                         : static_cast<double>(static_cast<std::int64_t>(value.word));
}

inline bool isNumberOrNull(ValueType type) {
  return type == ValueType::Int || type == ValueType::Double || type == ValueType::Null;
}

/// Integers add up exactly, and doubles with Neumaier's compensation, so that their order hardly matters.
struct SumState {
  enum Seen : std::uint32_t { kInts = 1, kDoubles = 2 };

  std::int64_t whole = 0;
  double fraction = 0;
  double error = 0;
  /// The times that `whole` has wrapped around.
  std::int32_t carries = 0;
  std::uint32_t seen = 0;

  static bool accepts(ValueType type) { return isNumberOrNull(type); }

  void addInt(std::int64_t number) {
    if (__builtin_add_overflow(whole, number, &whole)) [[unlikely]] {
      carries += number > 0 ? 1 : -1;
    }
  }
  void addDouble(double number) {
    const double sum = fraction + number;
    error += std::abs(fraction) >= std::abs(number) ? (fraction - sum) + number : (number - sum) + fraction;
    fraction = sum;
  }
  [[gnu::always_inline]] void add(const detail::ValueView& value) {
    if (value.type == ValueType::Int) {
      addInt(static_cast<std::int64_t>(value.word));
      seen |= kInts;
    } else if (value.type == ValueType::Double) {
      addDouble(std::bit_cast<double>(value.word));
      seen |= kDoubles;
    }
  }
  void merge(const SumState& other) {
    addInt(other.whole);
    addDouble(other.fraction);
    error += other.error;
    carries += other.carries;
    seen |= other.seen;
  }
  double total() const {
    return (static_cast<double>(whole) + carries * 0x1p64) + (std::isfinite(fraction) ? fraction + error : fraction);
  }
};

struct MeanState {
  SumState sum;
  std::int64_t count = 0;

  static bool accepts(ValueType type) { return isNumberOrNull(type); }

  [[gnu::always_inline]] void add(const detail::ValueView& value) {
    sum.add(value);
    count += value.type != ValueType::Null ? 1 : 0;
  }
  void merge(const MeanState& other) {
    sum.merge(other.sum);
    count += other.count;
  }
};

/// NaN is passed over.
template <bool IsMax>
struct ExtremeState {
  std::uint64_t word = 0;
  ValueType type = ValueType::Null;

  static bool accepts(ValueType kind) { return isNumberOrNull(kind) || kind == ValueType::Timestamp; }

  /// Between types, by value and then by type, so that the order of the tuples decides nothing.
  static bool isLess(const detail::ValueView& first, const detail::ValueView& second) {
    if (first.type == second.type && first.type != ValueType::Double)
      return static_cast<std::int64_t>(first.word) < static_cast<std::int64_t>(second.word);
    return std::pair(asNumber(first), first.type) < std::pair(asNumber(second), second.type);
  }
  [[gnu::always_inline]] void add(const detail::ValueView& value) {
    if (value.type == ValueType::Null || (value.type == ValueType::Double && std::isnan(asNumber(value)))) return;
    if (type != ValueType::Null && !(IsMax ? isLess({type, word}, value) : isLess(value, {type, word}))) return;
    word = value.word;
    type = value.type;
  }
  void merge(const ExtremeState& other) { add({other.type, other.word}); }
};

}  // namespace millrace
