#pragma once

#include <algorithm>
#include <utility>

#include "base/clock.h"

namespace millrace {

/// Lets records through at a steady rate.
class Pace {
 public:
  /// 0 is no limit.
  explicit Pace(double perSecond = 0) : perSecond_(perSecond) {}

  /// How many of `wanted` may go now.
  int allowance(int wanted) {
    if (perSecond_ == 0) return wanted;
    // Time spent blocked is made up for only briefly, so that no burst follows it.
    const Time now = Clock::now();
    saved_ = std::min(saved_ + toSeconds(now - std::exchange(last_, now)) * perSecond_, 1 + perSecond_ / 10);
    return static_cast<int>(std::min<double>(saved_, wanted));
  }
  void spend(std::uint64_t records) { saved_ -= static_cast<double>(records); }

  /// How long to wait when nothing may go.
  Duration pause() const {
    const std::chrono::duration<double> untilNext(std::clamp((1 - saved_) / perSecond_, 0.001, 0.05));
    return std::chrono::duration_cast<Duration>(untilNext);
  }

 private:
  double perSecond_;
  double saved_ = 0;
  Time last_ = Clock::now();
};

}  // namespace millrace
