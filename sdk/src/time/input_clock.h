#pragma once

#include <millrace/event_time.h>

#include <deque>
#include <functional>
#include <memory>
#include <set>

#include "base/clock.h"
#include "proto/plan.pb.h"
#include "time/watermark_merger.h"

namespace millrace {

/// How many tuples a split or a task has emitted since it passed the slowest of the others.
class Lead {
 public:
  static constexpr std::uint64_t kMostTuples = 250000;

  /// `time` and `emitted` are its own now. A `mostTime` of 0 is no limit.
  bool isTooLarge(std::int64_t time, std::uint64_t emitted, std::int64_t slowest, std::int64_t mostTime);

 private:
  std::deque<std::pair<std::int64_t, std::uint64_t>> history_;
  std::uint64_t emittedAtSlowest_ = 0;
};

/// The event time of one input task, from its splits. It has no clock or thread of its own.
class InputClock {
 public:
  /// What the task has emitted.
  struct Emitted {
    /// Since the last call.
    std::int64_t latest;
    /// In all.
    std::uint64_t tuples;
  };

  InputClock(const pb::EventTimePlan& plan, std::function<Emitted()> takeEmitted);
  InputClock(const InputClock&) = delete;
  ~InputClock();

  /// It must not outlive this.
  std::unique_ptr<SplitClock> openSplit();
  void emitWatermark(std::int64_t watermark);

  /// Takes in what was emitted. `listened` is for how long the input was free to emit since the last call.
  Mark advance(Duration listened);
  /// How much longer it would have to listen for another split to be idle.
  std::optional<Duration> untilIdle() const { return untilIdle_; }

  /// What `advance` found: how far it has got in its data, which is `kEndOfTime` if it is idle.
  std::int64_t progress() const { return progress_; }
  /// `slowest` is the least progress of the other tasks.
  bool isAhead(std::int64_t slowest);

 private:
  class Split;

  void collect();

  const std::int64_t disorder_;
  const Duration idleAfter_;
  const std::int64_t mostLead_;
  const std::function<Emitted()> takeEmitted_;

  std::set<Split*> splits_;
  Split* selected_ = nullptr;
  std::unique_ptr<SplitClock> whole_;
  std::uint64_t emitted_ = 0;
  std::uint64_t emittedAtAdvance_ = 0;
  std::optional<Duration> untilIdle_;
  std::int64_t progress_ = detail::kNoTime;
  std::int64_t slowest_ = detail::kEndOfTime;
  Lead lead_;
};

}  // namespace millrace
