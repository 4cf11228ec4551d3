#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "runtime/exchange.h"

namespace millrace {

/// Holds back what follows a barrier on one channel until the barrier has come on all, so that a checkpoint sees
/// exactly what was sent before it. Held batches earn no credit, which bounds them.
class Aligner {
 public:
  /// `senders` is sorted. Without `holds` it lets tuples pass: where nothing is replayed after a restart, a
  /// checkpoint may see more, and one slow input need not stall the others.
  Aligner(std::vector<TaskId> senders, bool holds);

  const std::vector<TaskId>& senders() const { return senders_; }
  std::size_t channelOf(TaskId sender) const;

  /// Returns the batch if it may be executed now. Of a checkpoint's barriers, only the last is returned.
  std::optional<Batch> admit(Batch batch);

  /// A batch that was held until the last barrier. Pass these to `admit` before any new one.
  std::optional<Batch> takeReleased();

 private:
  std::vector<TaskId> senders_;
  bool holds_;
  std::vector<bool> pastBarrier_;
  std::size_t barriers_ = 0;
  std::deque<Batch> held_;
  std::deque<Batch> released_;
};

}  // namespace millrace
