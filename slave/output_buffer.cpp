#include "slave/output_buffer.h"

namespace millrace {
namespace {

constexpr std::size_t kChunkBytes = 64 << 10;
constexpr std::size_t kOfferBytes = 512 << 10;

}  // namespace

void OutputBuffer::append(bool isStderr, std::string_view text, std::string_view unit) {
  // A chunk that was offered must stay as it is.
  if (chunks_.empty() || end() <= offeredEnd_ || chunks_.back().is_stderr() != isStderr ||
      chunks_.back().unit() != unit || chunks_.back().text().size() >= kChunkBytes) {
    chunks_.emplace_back().set_is_stderr(isStderr);
    chunks_.back().set_unit(std::string(unit));
  }
  chunks_.back().mutable_text()->append(text);
  bytes_ += text.size();
}

void OutputBuffer::popFront() {
  bytes_ -= chunks_.front().text().size();
  chunks_.pop_front();
  ++first_;
}

void OutputBuffer::dropExcess() {
  while (isFull()) popFront();
}

void OutputBuffer::confirm(std::uint64_t nextChunk) {
  while (!chunks_.empty() && first_ < nextChunk) popFront();
}

void OutputBuffer::offer(pb::WorkerStatus& status) {
  status.set_first_chunk(first_);
  std::size_t bytes = 0;
  for (auto chunk = chunks_.begin(); chunk != chunks_.end() && bytes < kOfferBytes; ++chunk) {
    *status.add_output() = *chunk;
    bytes += chunk->text().size();
  }
  offeredEnd_ = std::max(offeredEnd_, first_ + status.output().size());
}

}  // namespace millrace
