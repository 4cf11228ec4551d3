#pragma once

#include <memory>

#include "base/file.h"
#include "connectors/records/byte_source.h"

namespace millrace {

/// The first `size` bytes of a file.
class FileSource : public ByteSource {
 public:
  FileSource(std::shared_ptr<const File> file, std::uint64_t size) : file_(std::move(file)), size_(size) {}

  std::optional<std::size_t> read(std::span<char> buffer) override;
  bool seek(std::uint64_t offset) override;
  std::optional<std::uint64_t> countBefore(std::uint64_t offset, char c) override;

 protected:
  /// Reads without moving on, and returns false if the file is too short.
  bool peek(std::span<char> buffer) const { return file_->readAt(offset_, buffer) == buffer.size(); }
  std::span<char> clip(std::span<char> buffer) const {
    return buffer.first(std::min<std::uint64_t>(buffer.size(), size_ - std::min(size_, offset_)));
  }

  std::shared_ptr<const File> file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;

 private:
  std::uint64_t counted_ = 0;
  std::uint64_t countedTo_ = 0;
};

}  // namespace millrace
