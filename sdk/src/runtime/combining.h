#pragma once

#include <millrace/metrics.h>
#include <millrace/stream.h>

#include <cstdint>

namespace millrace {

/// What the engine and a unit that aggregates before a keyed edge need of each other.
class Combining {
 public:
  /// No receiver's watermark is past both `safeFrom` and the task's own, so a tuple from then on cannot be late. The
  /// shortcut counts its tuples in `executed`.
  virtual void bind(const std::int64_t& safeFrom, Counter& executed) = 0;
  /// After `start`. It may be null.
  virtual detail::Shortcut* shortcut() = 0;
  /// Emits all that it holds.
  virtual void flush() = 0;

 protected:
  ~Combining() = default;
};

}  // namespace millrace
