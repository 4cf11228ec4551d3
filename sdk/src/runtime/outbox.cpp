#include "runtime/outbox.h"

#include <algorithm>

#include "runtime/flusher.h"

namespace millrace {

namespace {

/// A shuffle waits this long for a task before it passes over it, so that tasks of equal speed keep equal shares.
constexpr Duration kPatienceWithLaggard = 10ms;
constexpr Duration kLaggardMemory = 1s;
constexpr std::uint64_t kLargestOverdraft = 64 << 10;

BatchWriter& writerOf(detail::BatchCursor* cursor) { return *static_cast<BatchWriter*>(cursor); }

}  // namespace

detail::BatchCursor* detail::Route::makeRoom(std::uint32_t target, std::size_t size) {
  if (leans && !writerOf(targets[target]).hasCredit()) {
    target = static_cast<std::uint32_t>(writerOf(targets[target]).outbox_.lean({targets, targetCount}, target));
    nextTarget = (target + 1) % targetCount;
  }
  writerOf(targets[target]).makeRoom(size);
  return targets[target];
}

void detail::BatchCursor::requestFlush() {
  auto& writer = static_cast<BatchWriter&>(*this);
  if (writer.outbox_.flusher_ != nullptr) writer.outbox_.flusher_->watch(writer);
}

void detail::BatchCursor::releaseOversized() {
  auto& writer = static_cast<BatchWriter&>(*this);
  const auto capacity = static_cast<std::size_t>(writer.bufferEnd_ - writer.buffer_.get());
  if (capacity > writer.outbox_.pool_->bufferBytes()) writer.replaceBuffer(nullptr, 0);
}

std::uint64_t BatchWriter::bytesWritten() const {
  return bytesBeforeBuffer_ + static_cast<std::uint64_t>(position.load(std::memory_order_relaxed) - buffer_.get());
}

void BatchWriter::replaceBuffer(std::shared_ptr<char> buffer, std::size_t capacity) {
  const std::lock_guard lock(outbox_.sendMutex_);
  sendPublished();
  bytesBeforeBuffer_ = bytesWritten();
  buffer_ = std::move(buffer);
  limit = unsent_ = buffer_.get();
  bufferEnd_ = unsent_ + capacity;
  position.store(unsent_, std::memory_order_relaxed);
}

void BatchWriter::makeRoom(std::size_t size) {
  const std::uint64_t written = bytesWritten();
  if (!hasCredit()) outbox_.obtainCredit(*this);
  if (static_cast<std::size_t>(bufferEnd_ - position.load(std::memory_order_relaxed)) < size) {
    const std::size_t capacity = std::max(size, outbox_.pool_->bufferBytes());
    replaceBuffer(outbox_.pool_->take(capacity), capacity);
  }
  char* const out = position.load(std::memory_order_relaxed);
  const std::uint64_t credit = std::max(creditLimit_.load(), written) - written;
  limit = out + std::clamp<std::uint64_t>(credit, size, static_cast<std::uint64_t>(bufferEnd_ - out));
}

void BatchWriter::sendPublished() {
  char* const end = position.load(std::memory_order_acquire);
  if (end == unsent_) return;
  Batch batch;
  batch.sender = sender_;
  batch.starved = starved_.exchange(false);
  batch.records = {unsent_, end};
  batch.memory = buffer_;
  unsent_ = end;
  sentRecently_ = true;
  if (!outbox_.muted_) outbox_.exchange_.send(receiver_, std::move(batch));
}

BatchWriter::Visit BatchWriter::flushIfStale() {
  const std::lock_guard lock(outbox_.sendMutex_);
  const bool hasUnsent = position.load(std::memory_order_acquire) != unsent_;
  const bool isStale = !sentRecently_;
  if (isStale) sendPublished();
  sentRecently_ = false;
  return !hasUnsent ? Visit::Empty : isStale ? Visit::Sent : Visit::Fresh;
}

BatchWriter& Outbox::writer(TaskId sender, TaskId receiver) {
  return writers_.try_emplace({sender, receiver}, *this, sender, receiver).first->second;
}

void Outbox::open(Credit credit) {
  credit_ = credit;
  if (flushers_ != nullptr)
    flusher_ = writers_.size() > Flushers::kFewChannels ? &flushers_->ofMany : &flushers_->ofFew;
  for (auto& [channel, writer] : writers_) {
    if (credit == Credit::Unlimited) writer.creditLimit_ = UINT64_MAX;
  }
  constexpr std::size_t kOpenBytes = std::size_t{512} << 10;
  const std::size_t share = kOpenBytes / std::max<std::size_t>(writers_.size(), 1);
  pool_ = std::make_shared<BufferPool>(std::clamp<std::size_t>(share, 2 << 10, 64 << 10));
}

void Outbox::flushWhenDry() {
  if (flushers_ != nullptr && writers_.size() > Flushers::kFewChannels) {
    const Time now = Clock::now();
    if (now < nextFlush_) return;
    nextFlush_ = now + 100us * writers_.size();
  }
  flush();
}

void Outbox::flush() {
  const std::lock_guard lock(sendMutex_);
  for (auto& [channel, writer] : writers_) writer.sendPublished();
}

std::size_t Outbox::sendMarker(Batch marker, const std::function<bool(TaskId, TaskId)>& isWanted) {
  std::size_t sent = 0;
  for (auto& [channel, writer] : writers_) {
    if (!isWanted(channel.first, channel.second)) continue;
    const std::lock_guard lock(sendMutex_);
    writer.sendPublished();
    marker.sender = channel.first;
    if (!muted_) exchange_.send(channel.second, marker);
    ++sent;
  }
  return sent;
}

void Outbox::sendEnd(TaskId sender) {
  sendMarker({.kind = Batch::Kind::End}, [sender](TaskId from, TaskId /*to*/) { return from == sender; });
}

void Outbox::sendBarrier(std::uint64_t checkpoint) {
  pool_->dropLarge();
  sendMarker({.kind = Batch::Kind::Barrier, .checkpoint = checkpoint},
             [](TaskId /*from*/, TaskId /*to*/) { return true; });
}

std::optional<std::size_t> Outbox::waitForCredit(Targets targets, std::optional<Time> deadline) {
  // The other channels are left to the flusher: with many, each wait would cut all their batches short.
  for (detail::BatchCursor* target : targets) {
    const std::lock_guard lock(sendMutex_);
    writerOf(target).sendPublished();
    writerOf(target).starved_ = true;
  }
  listener_.onWaiting(true);
  std::optional<std::size_t> found;
  const auto hasCredit = [&] {
    const auto target = std::ranges::find_if(targets, [&](auto* each) { return muted_ || writerOf(each).hasCredit(); });
    if (target != targets.end()) found = target - targets.begin();
    return found.has_value();
  };
  {
    std::unique_lock lock(creditMutex_);
    awaited_ = targets;
    deadline ? void(creditGranted_.wait_until(lock, *deadline, hasCredit)) : creditGranted_.wait(lock, hasCredit);
    awaited_ = {};
  }
  listener_.onWaiting(false);
  return found;
}

std::size_t Outbox::lean(Targets targets, std::size_t wanted) {
  BatchWriter& writer = writerOf(targets[wanted]);
  if (coarseNow() >= writer.laggingUntil_) {
    if (waitForCredit(targets.subspan(wanted, 1), Clock::now() + kPatienceWithLaggard)) return wanted;
    writer.laggingUntil_ = coarseNow() + kLaggardMemory;
  }
  for (std::size_t step = 0; step < targets.size(); ++step) {
    const std::size_t target = (wanted + step) % targets.size();
    if (writerOf(targets[target]).hasCredit()) return target;
    writerOf(targets[target]).starved_.store(true, std::memory_order_relaxed);
  }
  const bool isOverdrawable = credit_ == Credit::Overdrawable;
  return waitForCredit(targets, isOverdrawable ? std::optional(Clock::now() + kPatienceWithLaggard) : std::nullopt)
      .value_or(wanted);
}

void Outbox::obtainCredit(BatchWriter& writer) {
  detail::BatchCursor* const cursor = &writer;
  if (credit_ != Credit::Overdrawable || writer.bytesWritten() >= writer.creditLimit_ + kLargestOverdraft) {
    waitForCredit({&cursor, 1}, std::nullopt);
    return;
  }
  if (std::ranges::count(overdrawn_, cursor) == 0) overdrawn_.push_back(cursor);
  writer.starved_ = true;
  listener_.onOverdraft();
}

bool Outbox::isOverdrawn() {
  std::erase_if(overdrawn_, [&](detail::BatchCursor* cursor) { return muted_ || writerOf(cursor).hasCredit(); });
  return !overdrawn_.empty();
}

void Outbox::awaitRepayment(Time deadline) { waitForCredit(overdrawn_, deadline); }

void Outbox::grant(TaskId sender, TaskId receiver, std::uint64_t limit) {
  BatchWriter& writer = writers_.at({sender, receiver});
  {
    const std::lock_guard lock(creditMutex_);
    writer.creditLimit_ = std::max(writer.creditLimit_.load(), limit);
    if (std::ranges::count(awaited_, &writer) == 0) return;
  }
  creditGranted_.notify_one();
}

void Outbox::noticeMuting() {
  const std::lock_guard lock(creditMutex_);
  creditGranted_.notify_one();
}

}  // namespace millrace
