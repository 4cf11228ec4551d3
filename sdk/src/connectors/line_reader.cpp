#include "connectors/line_reader.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

void LineReader::open(File file, std::uint64_t fileSize, std::uint64_t begin, std::uint64_t end) {
  file_ = std::move(file);
  fileSize_ = fileSize;
  end_ = end;
  bufferOffset_ = begin == 0 ? 0 : begin - 1;
  consumed_ = filled_ = 0;
  if (begin > 0) return skipToLineStart();
  refill();
  consumed_ = filled_ - withoutByteOrderMark(unread()).size();
}

void LineReader::skipToLineStart() {
  while (position() < end_ && refill()) {
    const std::size_t lineFeed = unread().find('\n');
    consumed_ = lineFeed == std::string_view::npos ? filled_ : lineFeed + 1;
    if (lineFeed != std::string_view::npos) return;
  }
}

bool LineReader::refill() {
  constexpr std::uint64_t kReadBytes = 64 << 10;
  constexpr std::uint64_t kPastTheEnd = 1 << 10;
  if (consumed_ > 0) std::memmove(buffer_.data(), buffer_.data() + consumed_, filled_ - consumed_);
  bufferOffset_ += consumed_;
  filled_ -= std::exchange(consumed_, 0);
  const std::uint64_t from = bufferOffset_ + filled_;
  // Little is read past the range, unless a long line calls for it.
  const std::uint64_t usual = std::min(kReadBytes, end_ - std::min(end_, from) + kPastTheEnd);
  const std::size_t wanted = std::min(std::max<std::uint64_t>(usual, filled_ / 2), fileSize_ - from);
  if (buffer_.size() < filled_ + wanted) buffer_.resize(filled_ + wanted);
  if (file_->readAt(from, std::span(buffer_).subspan(filled_, wanted)) < wanted) {
    fail("the input '{}' was truncated while it was being read", file_->path().string());
  }
  filled_ += wanted;
  return wanted > 0;
}

std::string_view LineReader::nextAfterRefill() {
  std::size_t length = unread().size();
  while (length == unread().size() && length <= limits::kTupleBytes + 1 && refill()) {
    length = std::min(unread().find('\n', length), unread().size());
  }
  const std::string_view line = withoutReturn(unread().substr(0, length));
  if (line.size() > limits::kTupleBytes) {
    fail("the line at byte {} of '{}' is longer than the limit of {} MiB", position(), file_->path().string(),
         limits::kTupleBytes >> 20);
  }
  consumed_ = std::min(consumed_ + length + 1, filled_);
  return line;
}

}  // namespace millrace
