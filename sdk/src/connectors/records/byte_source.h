#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace millrace {

/// Bytes in order, from a file, a pipe or a socket.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// Returns the number of bytes read: 0 at the end, and none if more may come later.
  virtual std::optional<std::size_t> read(std::span<char> buffer) = 0;

  /// Makes `offset` the next byte to read, if it can be reached without reading what is before it.
  virtual bool seek(std::uint64_t /*offset*/) { return false; }
  /// For one that can seek: the times that `c` occurs before `offset`. It is fastest if offsets only grow.
  virtual std::optional<std::uint64_t> countBefore(std::uint64_t /*offset*/, char /*c*/) { return std::nullopt; }

  /// Becomes readable when `read` may have more, or -1.
  virtual int descriptor() const { return -1; }
};

/// Reads a pipe, a terminal or a socket without blocking. It does not own the descriptor.
class DescriptorSource final : public ByteSource {
 public:
  explicit DescriptorSource(int descriptor) : descriptor_(descriptor) {}

  std::optional<std::size_t> read(std::span<char> buffer) override;
  int descriptor() const override { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace millrace
