#pragma once

#include <millrace/metrics.h>
#include <millrace/stream.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "acks/ack_buffer.h"
#include "base/clock.h"

namespace millrace {

/// The trees of one input task's unanswered messages.
class PendingMessages {
 public:
  enum class Answer { Ack, Fail, TimeOut };
  struct Outcome {
    MessageId id;
    Answer answer;
    /// Messages are numbered in the order in which they were emitted.
    std::uint64_t serial;
  };

  /// `latency` takes the milliseconds that a sample of the messages took.
  PendingMessages(TaskId task, Duration timeout, Histogram& latency, std::function<Time()> clock)
      : task_(task), timeout_(timeout), latency_(latency), clock_(std::move(clock)) {}

  /// Returns the root of a new message. Give `close` the XOR of its first tuples before any ack can come.
  std::uint64_t open(const MessageId& id);
  void close(std::uint64_t root, std::uint64_t sum);

  /// Takes packed `Anchor`s. Those of a message that was already answered are ignored.
  void apply(std::string_view acks);
  /// Times out the messages that are due. Call it from `nextScan` on, after `apply`.
  void scan(Time now);
  std::optional<Time> nextScan() const { return size() > 0 ? std::optional(nextScan_) : std::nullopt; }

  /// The messages that were answered since the last call, in that order.
  void takeOutcomes(std::vector<Outcome>& outcomes) { outcomes.swap(outcomes_); }
  /// For a message that has no tree.
  void addOutcome(const MessageId& id, Answer answer) { outcomes_.push_back({id, answer, ++lastSerial_}); }
  std::uint64_t lastSerial() const { return lastSerial_; }
  bool hasOutcomes() const { return !outcomes_.empty(); }

  /// Unanswered, or answered but not yet taken.
  std::size_t size() const { return slots_.size() - free_.size() + outcomes_.size(); }
  std::vector<MessageId> ids() const;
  void clear();

 private:
  static constexpr int kScansPerTimeout = 8;

  struct Slot {
    /// 0 while it is free.
    std::uint64_t root = 0;
    std::uint64_t sum = 0;
    std::uint64_t serial = 0;
    std::uint32_t generation = 0;
    /// The first scan since it last moved.
    std::optional<Time> stillSince;
    Time emittedAt;
    MessageId id;
  };

  Slot* find(std::uint64_t root);
  void answer(Slot& slot, Answer answer);

  const TaskId task_;
  const Duration timeout_;
  Histogram& latency_;
  std::function<Time()> clock_;
  std::vector<Slot> slots_;
  /// The last to be freed is still in the cache.
  std::vector<std::uint32_t> free_;
  std::vector<Outcome> outcomes_;
  std::uint64_t lastSerial_ = 0;
  /// The oldest message that an ack has come for since the last scan.
  std::uint64_t oldestMoving_ = UINT64_MAX;
  Time nextScan_;
};

}  // namespace millrace
