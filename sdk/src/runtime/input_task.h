#pragma once

#include <optional>
#include <string>
#include <vector>

#include "acks/deferred_acks.h"
#include "runtime/task.h"

namespace millrace {

/// A task of an input, with its unanswered messages.
class InputTask final : public Task {
 public:
  InputTask(ChainCommons& chain, TaskId id);

  /// Runs `discover` or `checkUnchanged` if the briefing asks for it, and returns the result of the first.
  std::optional<std::string> discover();

  /// Whether `nextTuple` may be called, as far as the task knows.
  bool isReady() const { return !sendingIsOver_ && !isFull(); }
  /// Calls `nextTuple` until it emits nothing, `emitted()` reaches `limit`, or the chain has something else to do.
  /// Returns whether it ever emitted.
  bool produce(std::uint64_t limit);

  /// Takes acks from the outputs, times messages out, and calls `ack` and `fail`. Returns whether it called any.
  bool answerMessages(std::string_view acks);
  /// When `answerMessages` must be called though no ack has come.
  std::optional<Time> nextDeadline() const;
  void onCommitted(std::uint64_t checkpoint);
  bool hasUnansweredMessages() const { return pending_.size() > 0; }
  /// Whether it can go on only after a checkpoint that has not been taken yet.
  bool needsCheckpoint() const {
    return deferred_.needsCheckpoint() && !isReady() && (!hasUnansweredMessages() || hasTooManyDeferred());
  }

  /// Ends an input that did not end by itself. Returns false if it already had.
  bool cutShort();

  void prepare(std::uint64_t checkpoint) override { deferred_.onCheckpoint(checkpoint); }
  TaskCapture capture() override;

 private:
  /// What the unit is owed after a restart from a checkpoint.
  struct SavedMessages {
    std::vector<MessageId> toAck;
    std::vector<MessageId> toFail;
  };

  void bind(IUnit& unit, StateDeclarer& state) override;
  void afterStart() override;
  bool isReadyToEnd() const override { return sendingIsOver_ && !hasUnansweredMessages() && deferred_.ids().empty(); }

  bool hasTooManyDeferred() const { return deferred_.ids().size() >= mostDeferred_; }
  bool isFull() const { return pending_.size() >= mostPending_ || hasTooManyDeferred(); }
  void ack(const MessageId& id);
  void fail(const MessageId& id);

  IInput* input_ = nullptr;
  const Duration timeout_;
  const std::size_t mostPending_;
  const std::size_t mostDeferred_;
  const bool defersAcks_;
  PendingMessages pending_;
  std::vector<PendingMessages::Outcome> outcomes_;
  DeferredAcks deferred_;
  bool savesMessages_ = false;
  SavedMessages saved_;
  /// When an input that was cut short stops waiting for its messages.
  std::optional<Time> giveUpAt_;
};

}  // namespace millrace
