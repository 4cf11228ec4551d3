#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace millrace {

/// Recycles batch buffers of one size. The allocator would hand their pages back to the kernel and fault them in again.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(std::size_t bufferBytes) : bufferBytes_(bufferBytes) {}

  std::size_t bufferBytes() const { return bufferBytes_; }

  /// `bytes` of memory, with `kBatchHeadroom` readable bytes before it. Any thread may release it.
  std::shared_ptr<char> take(std::size_t bytes);

 private:
  using Memory = std::unique_ptr<char[]>;

  void giveBack(Memory memory);

  const std::size_t bufferBytes_;
  std::mutex mutex_;
  std::vector<Memory> spare_;
};

}  // namespace millrace
