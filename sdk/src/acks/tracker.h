#pragma once

#include <millrace/stream.h>
#include <millrace/task_context.h>

#include <string_view>
#include <vector>

#include "acks/ack_buffer.h"
#include "acks/pending_messages.h"
#include "metrics/task_metrics.h"

namespace millrace {

/// What a task owes for one tuple that it has received.
struct detail::Receipt {
  std::vector<Anchor> anchors;
  /// The XOR of the numbers of the tuples that were anchored to it.
  std::uint64_t children = 0;
  bool isAnswered = false;
};

/// One task's part in tuple trees: it anchors what the task emits, and answers for what it receives.
class Tracker {
 public:
  Tracker(TaskId task, AckBuffer& acks, TaskMetrics& metrics, const Logger& logger);

  /// For an input. Without `tracks` its messages are acked at once.
  void sendMessagesTo(PendingMessages& messages, bool tracks);
  /// For an output.
  void setManual(bool isManual) { isManual_ = isManual; }
  bool isManual() const { return isManual_; }

  /// What the task's current tuple points to.
  detail::Delivery& delivery() { return delivery_; }

  /// Around the `execute` of a tuple that has `anchors`, or that is acked by hand.
  void beginExecute(std::string_view anchors);
  void endExecute(bool acks);
  /// Whether a plain `emit` is anchored now.
  bool isAnchoring() const { return automatic_ != nullptr; }

  void answer(const Tuple& tuple, bool isAck);

  /// Around one emit. If `beginEmit` returns true, each copy of the tuple carries one `mint`, which lasts until the
  /// next.
  bool beginEmit(detail::Envelope* envelope);
  std::string_view mint();
  void endEmit();

 private:
  detail::Receipt* receiptOf(const Tuple& tuple, std::string_view action) const;
  void addParent(const Tuple& tuple);
  void answer(detail::Receipt& receipt, bool isAck);
  std::uint64_t nextNumber();

  AckBuffer& acks_;
  TaskMetrics& metrics_;
  const Logger& logger_;
  PendingMessages* messages_ = nullptr;
  bool tracksMessages_ = false;
  bool isManual_ = false;
  std::uint64_t random_;

  detail::Delivery delivery_;
  std::shared_ptr<detail::Receipt> spare_;
  detail::Receipt* automatic_ = nullptr;
  /// Counted as the task counts what it executes.
  std::uint64_t lastAnsweredUntracked_ = 0;

  /// The emit under way: a message's own receipt, or those of its anchors.
  detail::Receipt message_;
  std::vector<detail::Receipt*> parents_;
  std::vector<Anchor> minted_;
};

}  // namespace millrace
