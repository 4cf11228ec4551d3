#pragma once

#include <millrace/tuple.h>

#include <atomic>
#include <string>
#include <string_view>

namespace millrace {

/// What a task is doing, for error reports and for `std::cout`.
struct Activity {
  std::string unit;
  std::string task;
  const char* callback = "";
  /// Within `execute`.
  const Tuple* tuple = nullptr;
  /// What the task has printed since its last line feed.
  std::string unfinishedLine;

  /// Such as `task split-1 of unit 'split' threw in execute: ...`, with the tuple and `stack` on further lines.
  std::string describeFault(std::string_view verb, std::string_view cause, std::string_view stack) const;
};

/// The task whose callback a chain's thread is in. Other threads may read the pointer and the names.
using CurrentActivity = std::atomic<Activity*>;

/// Ties `current` to the calling thread while it lives.
class ActivityBinding {
 public:
  explicit ActivityBinding(CurrentActivity& current);
  ActivityBinding(const ActivityBinding&) = delete;
  ActivityBinding& operator=(const ActivityBinding&) = delete;
  ~ActivityBinding();
};

/// The calling thread's activity, or null outside a task's callback. Safe in a signal handler.
Activity* currentActivity();

}  // namespace millrace
