#include "runtime/aligner.h"

#include <algorithm>
#include <iterator>

#include "base/fail.h"

namespace millrace {

Aligner::Aligner(std::vector<TaskId> senders, bool holds)
    : senders_(std::move(senders)), holds_(holds), pastBarrier_(senders_.size()) {}

std::size_t Aligner::channelOf(TaskId sender) const {
  const auto found = std::ranges::lower_bound(senders_, sender);
  if (found == senders_.end() || *found != sender) fail("a batch came from task {}, which has no edge here", sender);
  return static_cast<std::size_t>(found - senders_.begin());
}

std::optional<Batch> Aligner::admit(Batch batch) {
  const std::size_t channel = channelOf(batch.sender);
  // An end is always held, so that no task has ended in a checkpoint in which its sender has not.
  if (pastBarrier_[channel] && (holds_ || batch.kind != Batch::Kind::Tuples)) {
    held_.push_back(std::move(batch));
    return std::nullopt;
  }
  if (batch.kind != Batch::Kind::Barrier) return batch;
  pastBarrier_[channel] = true;
  if (++barriers_ < senders_.size()) return std::nullopt;
  barriers_ = 0;
  pastBarrier_.assign(senders_.size(), false);
  released_.insert(released_.begin(), std::make_move_iterator(held_.begin()), std::make_move_iterator(held_.end()));
  held_.clear();
  return batch;
}

std::optional<Batch> Aligner::takeReleased() {
  if (released_.empty()) return std::nullopt;
  Batch batch = std::move(released_.front());
  released_.pop_front();
  return batch;
}

}  // namespace millrace
