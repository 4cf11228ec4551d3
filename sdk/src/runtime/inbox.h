#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>

#include "base/clock.h"
#include "runtime/exchange.h"

namespace millrace {

/// What a chain should have done by now. Every field only ever grows.
struct Orders {
  bool start = false;
  bool drain = false;
  bool hold = false;
  std::uint64_t trigger = 0;
  std::uint64_t published = 0;
  bool conclude = false;
  bool complete = false;
  bool cancel = false;

  bool operator==(const Orders&) const = default;
};

/// Everything that other threads tell a chain. Orders pass the queue of batches.
class Inbox {
 public:
  void push(Batch batch);
  void post(const Orders& orders);

  // The rest is for the chain's own thread.
  bool hasNewOrders() const { return hasNewOrders_.load(std::memory_order_relaxed); }
  Orders takeOrders();
  /// Returns at the order to start or to cancel, and leaves it to be taken.
  void waitForStart();
  std::optional<Batch> tryPop();
  /// Returns when there is a batch or a new order, or at `deadline`.
  void wait(std::optional<Time> deadline = std::nullopt);
  /// Returns false as soon as the chain is cancelled, or if `isInput` when it is drained or held.
  bool sleepUntil(Time deadline, bool isInput);

 private:
  std::atomic<bool> hasNewOrders_{false};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  Orders orders_;
};

}  // namespace millrace
