#pragma once

#include <millrace/detail/packing.h>
#include <millrace/metrics.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace millrace::detail {

/// Where `emit` leaves the bare words of tuples, with no call, for a consumer that works them off in bulk.
struct Stage {
  static constexpr std::size_t kMostFields = 16;

  template <std::size_t Count>
  [[gnu::always_inline]] static std::uint64_t typesOf(std::span<const ValueView, Count> values) {
    std::uint64_t types = 0;
#pragma GCC unroll 16
    for (const ValueView& value : values) types = types << 4 | static_cast<std::uint64_t>(value.type);
    return types;
  }

  /// It takes only tuples with these types, whose time is in the `length` microseconds that begin at `from`.
  std::uint64_t types = 0;
  std::size_t timeField = 0;
  std::uint64_t from = 0;
  std::uint64_t length = 0;
  std::uint64_t* next = nullptr;
  std::uint64_t* end = nullptr;
  Counter* taken = nullptr;
};

/// A fused consumer that can take most tuples with none of the engine's bookkeeping.
class Shortcut {
 public:
  /// Returns false, having done nothing, for a tuple that must take the usual way.  A failure downstream does not
  /// surface here.
  virtual bool take(const ValueView* values) = 0;

  /// The same for a tuple that `stage` wants.
  template <std::size_t Count>
  [[gnu::always_inline]] bool tryToStage(std::span<const ValueView, Count> values) {
    if (Count > Stage::kMostFields || Stage::typesOf(values) != stage_.types) return false;
    std::uint64_t* const row = stage_.next;
#pragma GCC unroll 16
    for (std::size_t field = 0; field < Count; ++field) row[field] = values[field].word;
    if (row[stage_.timeField] - stage_.from >= stage_.length) return false;
    stage_.next = row + Count;
    stage_.taken->add();
    if (row + Count == stage_.end) clearStage();
    return true;
  }

 protected:
  ~Shortcut() = default;

  /// It is full.
  virtual void clearStage() {}

  Stage stage_;
};

}  // namespace millrace::detail
