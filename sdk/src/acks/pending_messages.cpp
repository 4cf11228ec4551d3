#include "acks/pending_messages.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr std::uint64_t kSlotMask = (std::uint64_t{1} << Anchor::kSlotBits) - 1;
constexpr std::uint32_t kGenerations = (1U << (Anchor::kTaskShift - Anchor::kSlotBits)) - 1;
static_assert(limits::kPendingMessages <= kSlotMask + 1 && limits::kTasksPerTopology <= 1 << (63 - Anchor::kTaskShift));

/// Reading the clock costs as much as all the rest, so of many messages only some are timed.
std::uint64_t latencyWeight(std::uint64_t serial) {
  constexpr std::uint64_t kStride = 32;
  if (serial <= 1024) return 1;
  return serial % kStride == 0 ? kStride : 0;
}

}  // namespace

std::uint64_t PendingMessages::open(const MessageId& id) {
  std::size_t index = slots_.size();
  if (free_.empty()) {
    if (index == limits::kPendingMessages)
      fail("a task may have {} messages unanswered; return from nextTuple sooner", index);
    slots_.emplace_back();
  } else {
    index = free_.back();
    free_.pop_back();
  }
  Slot& slot = slots_[index];
  slot.generation = slot.generation % kGenerations + 1;
  slot.root = std::uint64_t{task_} << Anchor::kTaskShift | std::uint64_t{slot.generation} << Anchor::kSlotBits | index;
  slot.serial = ++lastSerial_;
  slot.stillSince.reset();
  slot.id = id;
  if (latencyWeight(slot.serial) > 0) slot.emittedAt = clock_();
  return slot.root;
}

void PendingMessages::close(std::uint64_t root, std::uint64_t sum) {
  Slot& slot = slots_[root & kSlotMask];
  slot.sum = sum;
  if (sum == 0) answer(slot, Answer::Ack);
}

PendingMessages::Slot* PendingMessages::find(std::uint64_t root) {
  const std::size_t index = root & kSlotMask;
  return index < slots_.size() && slots_[index].root == root && root != 0 ? &slots_[index] : nullptr;
}

void PendingMessages::answer(Slot& slot, Answer answer) {
  if (const std::uint64_t weight = latencyWeight(slot.serial); weight > 0 && answer == Answer::Ack) {
    latency_.record(toSeconds(clock_() - slot.emittedAt) * 1000, weight);
  }
  outcomes_.push_back({std::move(slot.id), answer, slot.serial});
  free_.push_back(static_cast<std::uint32_t>(std::exchange(slot.root, 0) & kSlotMask));
}

void PendingMessages::apply(std::string_view acks) {
  for (; acks.size() >= sizeof(Anchor); acks.remove_prefix(sizeof(Anchor))) {
    const auto ack = detail::load<Anchor>(acks.data());
    Slot* slot = find(ack.root & ~Anchor::kFail);
    if (slot == nullptr) continue;
    oldestMoving_ = std::min(oldestMoving_, slot->serial);
    slot->sum ^= ack.value;
    if ((ack.root & Anchor::kFail) != 0) {
      answer(*slot, Answer::Fail);
    } else if (slot->sum == 0) {
      answer(*slot, Answer::Ack);
    }
  }
}

void PendingMessages::scan(Time now) {
  nextScan_ = now + timeout_ / kScansPerTimeout;
  std::vector<Slot*> overdue;
  for (Slot& slot : slots_) {
    if (slot.root == 0) continue;
    // While it or an older message is moving, it may just be queued, and a replay would only lengthen the queue.
    if (slot.serial >= oldestMoving_ || !slot.stillSince) slot.stillSince = now;
    if (now - *slot.stillSince >= timeout_) overdue.push_back(&slot);
  }
  oldestMoving_ = UINT64_MAX;
  std::ranges::sort(overdue, {}, &Slot::serial);
  for (Slot* slot : overdue) answer(*slot, Answer::TimeOut);
}

std::vector<MessageId> PendingMessages::ids() const {
  std::vector<MessageId> ids;
  ids.reserve(size());
  for (const Outcome& outcome : outcomes_) ids.push_back(outcome.id);
  for (const Slot& slot : slots_) {
    if (slot.root != 0) ids.push_back(slot.id);
  }
  return ids;
}

void PendingMessages::clear() {
  for (Slot& slot : slots_) {
    if (slot.root != 0) answer(slot, Answer::TimeOut);
  }
  outcomes_.clear();
}

}  // namespace millrace
