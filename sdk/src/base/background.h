#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/descriptor.h"

namespace millrace {

/// Runs slow jobs in order on a thread of its own, so that the owner's event loop never waits for them.
class Background {
 public:
  /// What a job leaves for the owner's thread to do. May be empty.
  using Completion = std::function<void()>;
  /// Must not throw.
  using Job = std::function<Completion()>;

  Background();
  /// Waits for the running job, and drops the rest.
  ~Background();

  void post(Job job);

  /// Readable when `runCompletions` has something to do.
  int fd() const { return wakeup_.fd(); }
  void runCompletions();

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  std::deque<Completion> completions_;
  bool closing_ = false;
  Wakeup wakeup_;
  std::thread thread_;
};

}  // namespace millrace
