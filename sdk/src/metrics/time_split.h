#pragma once

#include <array>
#include <mutex>

#include "base/clock.h"
#include "proto/metrics.pb.h"

namespace millrace {

/// How one thread has spent its time. It changes only when the thread waits, so tuples do not pay for it.
class TimeSplit {
 public:
  enum State { kBusy, kBlocked, kIdle, kNotRunning };

  void enter(State state) {
    const std::lock_guard lock(mutex_);
    const Time now = Clock::now();
    spent_[std::exchange(state_, state)] += now - std::exchange(since_, now);
  }

  // For any thread.
  State state() const {
    const std::lock_guard lock(mutex_);
    return state_;
  }
  void describe(pb::UnitCounters& counters) const {
    const std::lock_guard lock(mutex_);
    std::array<Duration, 4> spent = spent_;
    spent[state_] += Clock::now() - since_;
    counters.set_busy_micros(static_cast<std::uint64_t>(spent[kBusy] / 1us));
    counters.set_blocked_micros(static_cast<std::uint64_t>(spent[kBlocked] / 1us));
    counters.set_total_micros(static_cast<std::uint64_t>((spent[kBusy] + spent[kBlocked] + spent[kIdle]) / 1us));
  }

 private:
  mutable std::mutex mutex_;
  State state_ = kNotRunning;
  Time since_;
  std::array<Duration, 4> spent_{};
};

}  // namespace millrace
