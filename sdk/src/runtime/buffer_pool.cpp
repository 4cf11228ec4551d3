#include "runtime/buffer_pool.h"

#include <bit>
#include <cstring>

#include "runtime/exchange.h"

namespace millrace {

std::shared_ptr<char> BufferPool::take(std::size_t bytes) {
  const std::size_t capacity = bytes <= bufferBytes_  ? bufferBytes_
                               : bytes <= kSpareBytes ? std::bit_ceil(bytes)
                                                      : bytes;
  Memory memory;
  {
    const std::lock_guard lock(mutex_);
    if (const auto spare = spare_.find(capacity); spare != spare_.end() && !spare->second.empty()) {
      memory = std::move(spare->second.back());
      spare->second.pop_back();
      spareBytes_ -= capacity;
    }
  }
  if (!memory) {
    memory = std::make_unique_for_overwrite<char[]>(kBatchHeadroom + capacity);
    std::memset(memory.get(), 0, kBatchHeadroom);
  }
  return {memory.release() + kBatchHeadroom, [pool = shared_from_this(), capacity](char* buffer) {
            pool->giveBack(Memory(buffer - kBatchHeadroom), capacity);
          }};
}

void BufferPool::dropLarge() {
  const std::lock_guard lock(mutex_);
  spare_.erase(spare_.upper_bound(bufferBytes_), spare_.end());
  spareBytes_ = spare_[bufferBytes_].size() * bufferBytes_;
}

void BufferPool::giveBack(Memory memory, std::size_t capacity) {
  const std::lock_guard lock(mutex_);
  const bool isUsual = capacity == bufferBytes_;
  if (isUsual ? spare_[capacity].size() * capacity >= kSpareBytes / 4 : spareBytes_ + capacity > kSpareBytes) return;
  spare_[capacity].push_back(std::move(memory));
  spareBytes_ += capacity;
}

}  // namespace millrace
