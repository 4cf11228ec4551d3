#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace millrace {

class BatchWriter;

/// Sends the tuples of a task that emitted and then went to sleep in its own code. It runs only while there are any.
class Flusher {
 public:
  /// The more batches it has just sent, the longer it lets the next ones fill, since each wakes a thread or two.
  explicit Flusher(Duration longestPeriod) : longestPeriod_(longestPeriod), thread_([this] { run(); }) {}
  /// Must come before the watched writers are destroyed.
  ~Flusher();

  void watch(BatchWriter& writer);

 private:
  void run();

  const Duration longestPeriod_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<BatchWriter*> watched_;
  bool stopping_ = false;
  std::thread thread_;
};

/// Chains with many channels have one of their own, so that they do not delay the others.
struct Flushers {
  static constexpr std::size_t kFewChannels = 16;

  Flusher ofFew{3ms};
  Flusher ofMany{200ms};
};

}  // namespace millrace
