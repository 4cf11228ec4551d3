#pragma once

#include <millrace/tuple.h>

#include <deque>
#include <mutex>

#include "proto/worker.pb.h"

namespace millrace {

/// The newest tuples that one worker's taps have caught. For any thread.
class TapBuffer {
 public:
  /// What a task catches of a stream between two reports.
  static constexpr int kPerRound = 5;

  void add(std::uint32_t task, std::uint32_t stream, std::span<const detail::ValueView> values);
  void clear();
  void describe(pb::WorkerReport& report) const;

 private:
  mutable std::mutex mutex_;
  std::deque<pb::Sample> samples_;
  std::uint64_t last_ = 0;
};

}  // namespace millrace
