#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "proto/worker.pb.h"
#include "runtime/activity.h"

namespace millrace {

/// For a process that dies without a word. While it is on, the worker executes one tuple at a time, and leaves word of
/// each where its slave will find it.
class Trail {
 public:
  /// Is called with the tuple that is about to be executed, and with null after it.
  using Leave = std::function<void(const pb::Failure*)>;

  /// One chain's place on the trail.
  class Walker {
   public:
    explicit Walker(Trail& trail) : trail_(trail), turn_(trail.mutex_, std::defer_lock) {}
    /// Says what the chain is doing now. Waits for its turn if that is to execute a tuple.
    void show(const Activity* activity);
    const Activity* shown() const { return shown_; }

   private:
    Trail& trail_;
    std::unique_lock<std::mutex> turn_;
    const Activity* shown_ = nullptr;
  };

  explicit Trail(Leave leave) : leave_(std::move(leave)), on_(leave_ != nullptr) {}

  bool isOn() const { return on_.load(std::memory_order_relaxed); }
  void turnOff() { on_ = false; }

 private:
  Leave leave_;
  std::atomic<bool> on_;
  std::mutex mutex_;
};

}  // namespace millrace
