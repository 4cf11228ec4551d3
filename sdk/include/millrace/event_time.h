#pragma once

#include <millrace/value.h>

#include <chrono>
#include <string>
#include <string_view>

// A task's watermark is a time before which no more tuples are expected. It is the least of those of the inputs that
// feed the task and are neither idle nor ended, never falls, and is `Timestamp::max()` only once all have ended.
namespace millrace {

/// The stream of a window, a join or a deduplication that takes the tuples which came too late for it. If nothing reads
/// it, they are kept for `millrace late`.
inline constexpr std::string_view kLateTuples = "late";

/// A window's counter of the tuples that it took, though they came too late for an earlier window of theirs.
inline constexpr std::string_view kPartlyLate = "partly-late";

enum class TimeDomain { Event, Processing };

/// How an input's watermark follows its tuples.
struct EventTime {
  /// A timestamp. If empty, the input calls `emitWatermark` itself.
  std::string field;
  /// How far a tuple may be behind the latest one of its split.
  std::chrono::microseconds disorder{0};
  /// A split that has had nothing to read for this long stops holding the watermark back. 0 is never.
  std::chrono::milliseconds idleAfter{5000};
  /// A task waits while it is both this far and 250,000 tuples ahead of the slowest that feeds the same windows.
  /// 0 never waits.
  std::chrono::milliseconds maxLead{10000};
};

/// Stands for a part of an input task's data that has an order of its own, such as a file or a partition, and holds the
/// watermark back for as long as it exists. A task that never opens one is a single split, and one that has closed
/// them all is idle.
class SplitClock {
 public:
  virtual ~SplitClock() = default;

  /// What the task emits from now on comes from this split.
  virtual void select() = 0;
  /// Only a split that has been read to its present end can become idle. It starts as not caught up.
  virtual void setCaughtUp(bool isCaughtUp) = 0;
  /// Whether it is so far ahead of other splits and tasks that reading it should wait.
  virtual bool isAhead() = 0;
};

}  // namespace millrace
