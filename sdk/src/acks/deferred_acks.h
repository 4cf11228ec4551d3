#pragma once

#include <millrace/stream.h>

#include <cstdint>
#include <deque>
#include <vector>

namespace millrace {

/// Messages whose trees are acked, but whose effects a failure could still undo. One that was acked before the input
/// took a checkpoint is safe once that checkpoint is committed.
class DeferredAcks {
 public:
  void add(MessageId id) { ids_.push_back(std::move(id)); }
  void onCheckpoint(std::uint64_t checkpoint) { marks_.push_back({checkpoint, released_ + ids_.size()}); }

  /// Calls `deliver(id)` for each message that `committed` has made safe.
  template <class Deliver>
  void release(std::uint64_t committed, Deliver deliver) {
    for (; !marks_.empty() && marks_.front().checkpoint <= committed; marks_.pop_front()) {
      for (; released_ < marks_.front().end; ++released_, ids_.pop_front()) deliver(ids_.front());
    }
  }

  /// Whether some wait for a checkpoint that has not been taken yet.
  bool needsCheckpoint() const { return released_ + ids_.size() > (marks_.empty() ? released_ : marks_.back().end); }
  const std::deque<MessageId>& ids() const { return ids_; }

 private:
  struct Mark {
    std::uint64_t checkpoint;
    std::uint64_t end;
  };

  std::deque<MessageId> ids_;
  std::uint64_t released_ = 0;
  std::deque<Mark> marks_;
};

}  // namespace millrace
