#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>

namespace millrace {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
using Duration = Clock::duration;
using namespace std::chrono_literals;

/// Longer waits are cut to this, so that a deadline cannot overflow.
inline constexpr Duration kLongestWait = 24h * 365 * 100;

/// `Clock::now()` as of the kernel's last tick: several times cheaper, and behind by up to `kCoarseness`.
inline constexpr Duration kCoarseness = 10ms;
inline Time coarseNow() {
  timespec time{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

inline std::optional<Time> earlier(std::optional<Time> first, std::optional<Time> second) {
  return first && (!second || *first < *second) ? first : second;
}

inline double toSeconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

inline std::int64_t unixMillis() {
  const auto sinceEpoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(sinceEpoch).count();
}

}  // namespace millrace
