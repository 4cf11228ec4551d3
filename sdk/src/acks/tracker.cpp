#include "acks/tracker.h"

#include <millrace/limits.h>

#include <algorithm>
#include <random>

#include "base/fail.h"

namespace millrace {
namespace {

/// One anchor for each root, since an ack adds the tuple's children once for each.
void mergeByRoot(std::vector<Anchor>& anchors) {
  std::ranges::sort(anchors, {}, &Anchor::root);
  std::size_t kept = 0;
  for (const Anchor& anchor : anchors) {
    if (kept > 0 && anchors[kept - 1].root == anchor.root) {
      anchors[kept - 1].value ^= anchor.value;
    } else {
      anchors[kept++] = anchor;
    }
  }
  anchors.resize(kept);
}

std::uint64_t randomSeed() {
  std::random_device device;
  return std::uint64_t{device()} << 32 | device();
}

}  // namespace

Tracker::Tracker(TaskId task, AckBuffer& acks, TaskMetrics& metrics, const Logger& logger)
    : acks_(acks), metrics_(metrics), logger_(logger), random_(randomSeed()) {
  delivery_.receiver = publicId(task);
}

void Tracker::sendMessagesTo(PendingMessages& messages, bool tracks) {
  messages_ = &messages;
  tracksMessages_ = tracks;
}

std::uint64_t Tracker::nextNumber() {
  // A counter through a mixing step with multiplications, so that no few numbers cancel out under XOR.
  std::uint64_t number = random_ += 0x9E3779B97F4A7C15;
  number = (number ^ number >> 32) * 0xD6E8FEB86659FD93;
  number = (number ^ number >> 32) * 0xD6E8FEB86659FD93;
  return number ^ number >> 32;
}

void Tracker::beginExecute(std::string_view anchors) {
  // The last one serves again, unless the unit has kept a copy of its tuple.
  if (spare_.use_count() != 1) spare_ = std::make_shared<detail::Receipt>();
  detail::Receipt& receipt = *spare_;
  receipt.anchors.clear();
  for (; anchors.size() >= sizeof(Anchor); anchors.remove_prefix(sizeof(Anchor)))
    receipt.anchors.push_back(detail::load<Anchor>(anchors.data()));
  receipt.children = 0;
  receipt.isAnswered = false;
  delivery_.receipt = std::move(spare_);
  if (!isManual_) automatic_ = &receipt;
}

void Tracker::endExecute(bool acks) {
  if (acks && !delivery_.receipt->isAnswered) answer(*delivery_.receipt, true);
  automatic_ = nullptr;
  spare_ = std::move(delivery_.receipt);
}

detail::Receipt* Tracker::receiptOf(const Tuple& tuple, std::string_view action) const {
  const detail::Delivery* delivery = tuple.delivery();
  if (delivery == nullptr ||
      (delivery->receiver != delivery_.receiver && delivery->receiver != detail::Delivery::kRestored)) {
    fail("cannot {} the tuple {}: this task did not receive it", action, tuple.toString());
  }
  if (delivery->receipt && delivery->receipt->isAnswered) {
    fail("cannot {} the tuple {}: it was already acked or failed{}", action, tuple.toString(),
         isManual_ ? "" : ". Tuples are acked when execute returns, unless the unit overrides acksManually");
  }
  return delivery->receipt.get();
}

void Tracker::answer(const Tuple& tuple, bool isAck) {
  detail::Receipt* receipt = receiptOf(tuple, isAck ? "ack" : "fail");
  if (logger_.isDebug()) logger_.debug(fmt::format("{} {}", isAck ? "acks" : "fails", tuple.toString()));
  if (receipt != nullptr) return answer(*receipt, isAck);
  (isAck ? metrics_.acked : metrics_.failed).add();
  // Nothing waits for this tuple, but answering it twice is a mistake all the same.
  const std::uint64_t current = metrics_.executed.get();
  if (tuple.delivery() == &delivery_ && std::exchange(lastAnsweredUntracked_, current) == current) {
    fail("cannot answer the tuple {}: it was already acked or failed", tuple.toString());
  }
}

void Tracker::answer(detail::Receipt& receipt, bool isAck) {
  receipt.isAnswered = true;
  (isAck ? metrics_.acked : metrics_.failed).add();
  for (const Anchor& anchor : receipt.anchors)
    acks_.add({anchor.root | (isAck ? 0 : Anchor::kFail), anchor.value ^ receipt.children});
}

void Tracker::addParent(const Tuple& tuple) {
  detail::Receipt* receipt = receiptOf(tuple, "anchor to");
  if (receipt != nullptr && !receipt->anchors.empty()) parents_.push_back(receipt);
}

bool Tracker::beginEmit(detail::Envelope* envelope) {
  parents_.clear();
  if (envelope != nullptr && envelope->id != nullptr) {
    if (messages_ == nullptr) fail("only an input can emit with a message id; an output anchors its tuples");
    if (!tracksMessages_) {
      messages_->addOutcome(*envelope->id, PendingMessages::Answer::Ack);
      return false;
    }
    message_.anchors.assign(1, {messages_->open(*envelope->id), 0});
    message_.children = 0;
    parents_.push_back(&message_);
  } else if (envelope != nullptr && envelope->isAnchored) {
    if (envelope->anchor != nullptr) addParent(*envelope->anchor);
    for (const Tuple* anchor : envelope->moreAnchors) addParent(*anchor);
    minted_.clear();
    for (const detail::Receipt* parent : parents_)
      minted_.insert(minted_.end(), parent->anchors.begin(), parent->anchors.end());
    if (minted_.size() > limits::kAnchoredMessages) mergeByRoot(minted_);
    if (minted_.size() > limits::kAnchoredMessages) {
      fail("a tuple is anchored to {} messages; the limit is {}", minted_.size(), limits::kAnchoredMessages);
    }
  } else if (automatic_ != nullptr && !automatic_->isAnswered) {
    parents_.push_back(automatic_);
  }
  return !parents_.empty();
}

std::string_view Tracker::mint() {
  minted_.clear();
  for (detail::Receipt* parent : parents_) {
    const std::uint64_t number = nextNumber();
    parent->children ^= number;
    for (const Anchor& anchor : parent->anchors) minted_.push_back({anchor.root, number});
  }
  if (parents_.size() > 1) mergeByRoot(minted_);
  return {reinterpret_cast<const char*>(minted_.data()), minted_.size() * sizeof(Anchor)};
}

void Tracker::endEmit() {
  if (parents_.front() == &message_) messages_->close(message_.anchors.front().root, message_.children);
}

}  // namespace millrace
