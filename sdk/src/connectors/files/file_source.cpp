#include "connectors/files/file_source.h"

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

std::optional<std::size_t> FileSource::read(std::span<char> buffer) {
  buffer = clip(buffer);
  if (!peek(buffer)) fail("the input '{}' was truncated while it was being read", file_->path().string());
  offset_ += buffer.size();
  return buffer.size();
}

bool FileSource::seek(std::uint64_t offset) {
  offset_ = offset;
  return true;
}

std::optional<std::uint64_t> FileSource::countBefore(std::uint64_t offset, char c) {
  if (offset < countedTo_) counted_ = countedTo_ = 0;
  while (countedTo_ < offset) {
    const std::uint64_t size = std::min<std::uint64_t>(offset - countedTo_, 256 << 10);
    counted_ += countOf(c, file_->readAt(countedTo_, size));
    countedTo_ += size;
  }
  return counted_;
}

}  // namespace millrace
