#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"
#include "runtime/exchange.h"

namespace millrace {

/// What a chain should have done by now. Every field but `pause` only ever grows.
struct Orders {
  bool start = false;
  bool pause = false;
  bool drain = false;
  bool hold = false;
  std::uint64_t trigger = 0;
  std::uint64_t published = 0;
  std::uint64_t committed = 0;
  bool conclude = false;
  bool complete = false;
  bool cancel = false;
  /// Units and their streams. They catch a few more tuples in each round.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> taps;
  std::uint64_t tapRound = 0;

  bool operator==(const Orders&) const = default;
};

/// Everything that other threads tell a chain. Orders and acks pass the queue of batches.
class Inbox {
 public:
  void push(Batch batch);
  void post(const Orders& orders);
  void postAcks(std::string_view acks);
  void postTime(TimeNews news);
  /// Makes a loop over callbacks return to the chain, without waking one that waits.
  void nudge() { needsAttention_ = true; }

  // The rest is for the chain's own thread.
  /// Whether orders or acks have come since `takeNews`.
  bool needsAttention() const { return needsAttention_.load(std::memory_order_relaxed); }
  /// Returns whether there was any. `acks` and `times`, which are empty, take those that have come.
  bool takeNews(std::string& acks, std::vector<TimeNews>& times);
  Orders orders() const;
  std::optional<Batch> tryPop();

  /// Returns at the order to start or to cancel.
  void waitForStart();
  /// Returns when there is a batch or news, or at `deadline`; or true when `descriptor`, unless it is -1, is readable.
  bool wait(std::optional<Time> deadline, int descriptor);
  /// Returns false as soon as the chain is to stop, or if `isInput` to ask for no more tuples.
  bool sleepUntil(Time deadline, bool isInput);

 private:
  template <class Change>
  void change(Change change);

  std::atomic<bool> needsAttention_{false};
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> batches_;
  Orders orders_;
  std::string acks_;
  std::vector<TimeNews> times_;
  /// Takes the place of `changed_` while a descriptor is awaited too.
  std::optional<Wakeup> wakeup_;
  bool isPolling_ = false;
};

}  // namespace millrace
