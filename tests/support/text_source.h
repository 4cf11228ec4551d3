#pragma once

#include <string>

#include "connectors/records/record_reader.h"

namespace millrace::test {

/// Gives `step` bytes at a time, with a wait after each unless that is all there is.
class TextSource final : public ByteSource {
 public:
  TextSource(std::string_view text, std::size_t step) : text_(text), step_(step) {}

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (std::exchange(waits_, false)) return std::nullopt;
    const std::size_t size = text_.copy(buffer.data(), std::min(buffer.size(), step_), offset_);
    offset_ += size;
    waits_ = size == step_;
    return size;
  }

 private:
  const std::string text_;
  const std::size_t step_;
  std::size_t offset_ = 0;
  bool waits_ = false;
};

}  // namespace millrace::test
