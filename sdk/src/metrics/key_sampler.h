#pragma once

#include <millrace/tuple.h>

#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "proto/metrics.pb.h"

namespace millrace {

/// Finds a task's frequent keys in a few of its latest tuples.
class KeySampler {
 public:
  /// How many tuples in a row to show it now: a few dozen, a few dozen times a second.
  int wanted(Time now);
  void add(const Tuple& tuple, std::span<const std::uint32_t> keyFields);

  /// For any thread.
  void describe(pb::TaskCounters& counters) const;

 private:
  Time next_;
  mutable std::mutex mutex_;
  /// A ring of packed keys.
  std::vector<std::string> keys_;
  std::size_t added_ = 0;
};

}  // namespace millrace
