#include "runtime/outbox.h"

#include <algorithm>

#include "runtime/flusher.h"

namespace millrace {

char* detail::BatchCursor::makeRoom(std::size_t size) { return static_cast<BatchWriter*>(this)->makeRoomFor(size); }

void detail::BatchCursor::requestFlush() {
  auto& writer = static_cast<BatchWriter&>(*this);
  writer.outbox_.flusher_.watch(writer);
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

char* BatchWriter::makeRoomFor(std::size_t size) {
  const std::uint64_t written = bytesWritten();
  if (written >= creditLimit_) outbox_.waitForCredit(*this);
  if (static_cast<std::size_t>(bufferEnd_ - position.load(std::memory_order_relaxed)) < size) {
    const std::size_t capacity = std::max(size, outbox_.pool_->bufferBytes());
    replaceBuffer(outbox_.pool_->take(capacity), capacity);
  }
  char* const out = position.load(std::memory_order_relaxed);
  const std::uint64_t credit = std::max(creditLimit_.load(), written) - written;
  limit = out + std::clamp<std::uint64_t>(credit, size, static_cast<std::uint64_t>(bufferEnd_ - out));
  return out;
}

void BatchWriter::sendPublished() {
  char* const end = position.load(std::memory_order_acquire);
  if (end == unsent_) return;
  Batch batch;
  batch.sender = sender_;
  batch.starved = std::exchange(starved_, false);
  batch.records = {unsent_, end};
  batch.memory = buffer_;
  unsent_ = end;
  sentRecently_ = true;
  if (!outbox_.cancelled_) outbox_.exchange_.send(receiver_, std::move(batch));
}

bool BatchWriter::flushIfStale() {
  const std::lock_guard lock(outbox_.sendMutex_);
  const bool hasUnsent = position.load(std::memory_order_acquire) != unsent_;
  if (!sentRecently_) sendPublished();
  sentRecently_ = false;
  return hasUnsent;
}

BatchWriter& Outbox::writer(TaskId sender, TaskId receiver) {
  return writers_.try_emplace({sender, receiver}, *this, sender, receiver).first->second;
}

void Outbox::open() {
  constexpr std::size_t kOpenBytes = std::size_t{512} << 10;
  const std::size_t share = kOpenBytes / std::max<std::size_t>(writers_.size(), 1);
  pool_ = std::make_shared<BufferPool>(std::clamp<std::size_t>(share, 2 << 10, 64 << 10));
}

void Outbox::flush() {
  const std::lock_guard lock(sendMutex_);
  for (auto& [channel, writer] : writers_) writer.sendPublished();
}

void Outbox::sendMarker(BatchWriter& writer, Batch::Kind kind, std::uint64_t checkpoint) {
  const std::lock_guard lock(sendMutex_);
  writer.sendPublished();
  Batch marker;
  marker.kind = kind;
  marker.sender = writer.sender_;
  marker.checkpoint = checkpoint;
  if (!cancelled_) exchange_.send(writer.receiver_, std::move(marker));
}

void Outbox::sendEnd(TaskId sender) {
  for (auto& [channel, writer] : writers_) {
    if (channel.first == sender) sendMarker(writer, Batch::Kind::End, 0);
  }
}

void Outbox::sendBarrier(std::uint64_t checkpoint) {
  for (auto& [channel, writer] : writers_) sendMarker(writer, Batch::Kind::Barrier, checkpoint);
}

void Outbox::waitForCredit(BatchWriter& writer) {
  {
    const std::lock_guard lock(sendMutex_);
    writer.starved_ = true;
  }
  flush();
  onWaiting_(true);
  std::unique_lock lock(creditMutex_);
  awaited_ = &writer;
  creditGranted_.wait(lock, [&] { return cancelled_ || writer.bytesWritten() < writer.creditLimit_; });
  awaited_ = nullptr;
  lock.unlock();
  onWaiting_(false);
}

void Outbox::grant(TaskId sender, TaskId receiver, std::uint64_t limit) {
  BatchWriter& writer = writers_.at({sender, receiver});
  {
    const std::lock_guard lock(creditMutex_);
    writer.creditLimit_ = limit;
    if (awaited_ != &writer) return;
  }
  creditGranted_.notify_one();
}

void Outbox::noticeCancellation() {
  const std::lock_guard lock(creditMutex_);
  creditGranted_.notify_one();
}

}  // namespace millrace
