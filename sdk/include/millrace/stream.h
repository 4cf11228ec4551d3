#pragma once

#include <millrace/detail/arguments.h>
#include <millrace/detail/route.h>
#include <millrace/tuple.h>
#include <millrace/value.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <span>

namespace millrace {

/// One of the streams that a task emits. Use it only from the task's own callbacks.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Sends one tuple along every edge of the stream, and blocks while a receiver is behind. Takes `nullptr`, bool,
  /// integers, floating-point numbers, strings, `Bytes`, system-clock times, `Value`, protobuf messages, and optionals,
  /// containers and string-keyed maps of those. Throws `Error` for a wrong number of values, an oversized tuple, or
  /// after `emitEnd`. A failure downstream never surfaces here.
  template <class... Values>
    requires(sizeof...(Values) > 0 && !(std::derived_from<Values, Tuple> || ...))
  [[gnu::always_inline]] void emit(const Values&... values) {
    send(std::array<detail::ValueView, sizeof...(Values)>{detail::Argument<Values>(values).view()...});
  }

  /// Passes on the values of a received tuple.
  void emit(const Tuple& tuple) { sendAny(tuple.views()); }

  /// For a number of fields that is known only at run time.
  void emitValues(std::span<const Value> values);

 protected:
  Stream() = default;
  ~Stream() = default;

  /// Handles every case, errors included.
  virtual void sendAny(std::span<const detail::ValueView> values) = 0;

  /// The number of fields while `inlineRoute_` is the stream's only edge and the stream is open; else 0.
  std::size_t inlineFields_ = 0;
  detail::Route inlineRoute_;
  detail::Counter emitted_;

 private:
  template <std::size_t Count>
  [[gnu::always_inline]] void send(const std::array<detail::ValueView, Count>& values) {
    if constexpr (Count <= 4) {
      if (inlineFields_ == Count && sendInline(std::span(values))) return;
    }
    // Only a copy escapes, so that the compiler keeps the original in registers.
    const std::array<detail::ValueView, Count> copy = values;
    sendAny(copy);
  }

  template <std::size_t Count>
  [[gnu::always_inline]] bool sendInline(std::span<const detail::ValueView, Count> values) {
    std::size_t size = 0;
    std::uint32_t hash = 0;
#pragma GCC unroll 4
    for (std::size_t field = 0; field < Count; ++field) {
      size += detail::packedSize(values[field]);
      if (field != inlineRoute_.soleKey) continue;
      if (!detail::isCanonical(values[field].type)) return false;
      hash = detail::hashValue(values[field]);
    }
    if (size >= detail::kLongRecord) return false;
    inlineRoute_.write(values, size, hash);
    emitted_.add(1);
    return true;
  }
};

}  // namespace millrace
