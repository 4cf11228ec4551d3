#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

namespace millrace {

/// Recycles batch buffers: most of one size, and some for large tuples. The allocator would hand their pages back to
/// the kernel and fault them in again.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  explicit BufferPool(std::size_t bufferBytes) : bufferBytes_(bufferBytes) {}

  std::size_t bufferBytes() const { return bufferBytes_; }

  /// `bytes` of memory, with `kBatchHeadroom` readable bytes before it. Any thread may release it.
  std::shared_ptr<char> take(std::size_t bytes);
  /// Frees the spare ones for large tuples, which may not come again.
  void dropLarge();

 private:
  using Memory = std::unique_ptr<char[]>;

  static constexpr std::size_t kSpareBytes = std::size_t{8} << 20;

  void giveBack(Memory memory, std::size_t capacity);

  const std::size_t bufferBytes_;
  std::mutex mutex_;
  /// By capacity.
  std::map<std::size_t, std::vector<Memory>> spare_;
  std::size_t spareBytes_ = 0;
};

}  // namespace millrace
