#include "runtime/buffer_pool.h"

#include <cstring>

#include "runtime/exchange.h"

namespace millrace {

std::shared_ptr<char> BufferPool::take(std::size_t bytes) {
  const bool isPooled = bytes <= bufferBytes_;
  Memory memory;
  if (isPooled) {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      memory = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  if (!memory) {
    memory = std::make_unique_for_overwrite<char[]>(kBatchHeadroom + (isPooled ? bufferBytes_ : bytes));
    std::memset(memory.get(), 0, kBatchHeadroom);
  }
  return {memory.release() + kBatchHeadroom, [pool = shared_from_this(), isPooled](char* buffer) {
            Memory released(buffer - kBatchHeadroom);
            if (isPooled) pool->giveBack(std::move(released));
          }};
}

void BufferPool::giveBack(Memory memory) {
  constexpr std::size_t kSpareBytes = std::size_t{2} << 20;
  const std::lock_guard lock(mutex_);
  if (spare_.size() * bufferBytes_ < kSpareBytes) spare_.push_back(std::move(memory));
}

}  // namespace millrace
