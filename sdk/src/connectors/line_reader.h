#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "base/file.h"

namespace millrace {

/// Reads the lines that start within a range of a file's bytes.
class LineReader {
 public:
  /// Anything past `fileSize` is ignored. A line that is under way at `begin` belongs to the range before.
  void open(File file, std::uint64_t fileSize, std::uint64_t begin, std::uint64_t end);

  /// The next line without its ending, valid until the next call.
  std::optional<std::string_view> next() {
    if (position() >= end_) return std::nullopt;
    const char* const start = buffer_.data() + consumed_;
    const auto* lineFeed = static_cast<const char*>(std::memchr(start, '\n', filled_ - consumed_));
    if (lineFeed == nullptr) return nextAfterRefill();
    consumed_ += static_cast<std::size_t>(lineFeed - start) + 1;
    return withoutReturn({start, lineFeed});
  }

  /// Where the next line starts.
  std::uint64_t position() const { return bufferOffset_ + consumed_; }

 private:
  static std::string_view withoutReturn(std::string_view line) {
    return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
  }
  std::string_view unread() const { return {buffer_.data() + consumed_, filled_ - consumed_}; }

  std::string_view nextAfterRefill();
  /// Returns false at the end of the file.
  bool refill();
  void skipToLineStart();

  std::optional<File> file_;
  std::uint64_t fileSize_ = 0;
  std::uint64_t end_ = 0;
  std::string buffer_;
  std::uint64_t bufferOffset_ = 0;
  std::size_t consumed_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace millrace
