#pragma once

#include <millrace/tuple.h>

#include <atomic>
#include <string>
#include <string_view>

#include "proto/worker.pb.h"

namespace millrace {

/// Equal for tuples with equal values from the same stream.
std::string digestOf(const Tuple& tuple);

/// Stands for many things, in any order.
struct Tally {
  std::uint64_t count = 0;
  std::uint64_t sum = 0;

  void add(std::string_view bytes);
  void add(const Tally& other) { *this = {count + other.count, sum + other.sum}; }
  bool operator==(const Tally&) const = default;
};

/// What a task is doing, for error reports and for `std::cout`.
struct Activity {
  std::string unit;
  std::string task;
  const char* callback = "";
  bool started = false;
  /// Some `execute` has returned.
  bool hasSucceeded = false;
  /// Within `execute`.
  const Tuple* tuple = nullptr;
  /// What the task has printed since its last line feed.
  std::string unfinishedLine;
  /// For a crash test: what the task has emitted and printed.
  Tally effects;

  /// Such as `task split-1 of unit 'split' threw in execute: ...`, with the tuple and `stack` on further lines.
  pb::Failure describeFault(std::string_view verb, std::string_view cause, std::string_view stack) const;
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
