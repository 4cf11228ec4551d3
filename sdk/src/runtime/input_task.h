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
  void onPublished(std::uint64_t checkpoint);
  void onCommitted(std::uint64_t checkpoint);
  bool hasUnansweredMessages() const { return pending_.size() > 0; }
  /// Whether acks wait for a checkpoint that has not been taken yet, and the task for them; which one that `isDry` may.
  bool needsCheckpoint(bool isDry) const {
    return deferred_.needsCheckpoint() &&
           (hasTooManyUnacked() || isDry || (sendingIsOver_ && !hasUnansweredMessages()));
  }

  /// Ends an input that did not end by itself. Returns false if it already had.
  bool cutShort();

  void prepare(std::uint64_t checkpoint) override;
  TaskCapture capture() override;
  /// Exactly once, a message is part of a checkpoint unless it fails, so the capture is whole only once all messages
  /// before the barrier are answered. Returns false until then.
  bool completeCapture(TaskCapture& capture);

 private:
  /// What the unit is owed after a restart from a checkpoint.
  struct SavedMessages {
    std::vector<MessageId> toAck;
    std::vector<MessageId> toFail;
  };

  void bind(IUnit& unit, StateDeclarer& state) override;
  void afterStart() override;
  bool isReadyToEnd() const override { return sendingIsOver_ && !hasUnansweredMessages() && deferred_.ids().empty(); }

  bool hasTooManyUnacked() const { return pending_.size() + deferred_.ids().size() >= mostUnacked_; }
  bool isFull() const { return pending_.size() >= mostPending_ || hasTooManyUnacked(); }
  void ack(const MessageId& id);
  void fail(const MessageId& id);

  IInput* input_ = nullptr;
  const Duration timeout_;
  const std::size_t mostPending_;
  /// With those that wait for a checkpoint.
  const std::size_t mostUnacked_;
  const bool defersAcks_;
  PendingMessages pending_;
  std::vector<PendingMessages::Outcome> outcomes_;
  DeferredAcks deferred_;
  bool savesMessages_ = false;
  SavedMessages saved_;
  /// Of the messages up to `barrierSerial_`, how many `completeCapture` still waits for.
  std::size_t awaitedByCapture_ = 0;
  std::uint64_t barrierSerial_ = 0;
  bool warnedOfReplay_ = false;
  bool warnedOfDrop_ = false;
  /// When an input that was cut short stops waiting for its messages.
  std::optional<Time> giveUpAt_;
};

}  // namespace millrace
