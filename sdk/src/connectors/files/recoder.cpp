#include "connectors/files/recoder.h"

#include <iconv.h>

#include "base/fail.h"

namespace millrace {
namespace {

class Recoder final : public ByteSource {
 public:
  Recoder(std::unique_ptr<ByteSource> source, const std::string& encoding, std::string name)
      : source_(std::move(source)),
        encoding_(encoding),
        name_(std::move(name)),
        converter_(::iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(converter_) == -1)
      fail("there is no encoding '{}'; 'iconv -l' lists them", encoding);
  }
  ~Recoder() override { ::iconv_close(converter_); }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    char* out = buffer.data();
    std::size_t room = buffer.size();
    for (bool isAtEnd = false;;) {
      char* in = input_.data();
      std::size_t left = input_.size();
      const bool isInvalid = ::iconv(converter_, &in, &left, &out, &room) == SIZE_MAX && errno == EILSEQ;
      offset_ += input_.size() - left;
      input_.erase(0, input_.size() - left);
      if (room < buffer.size() || (isAtEnd && left == 0)) return buffer.size() - room;
      if (isInvalid || isAtEnd) failFatally("the input '{}' is not {} at byte {}", name_, encoding_, offset_);
      const std::optional<std::size_t> size = source_->read(buffer);
      if (!size) return std::nullopt;
      input_.append(buffer.data(), *size);
      isAtEnd = *size == 0;
    }
  }
  int descriptor() const override { return source_->descriptor(); }

 private:
  std::unique_ptr<ByteSource> source_;
  const std::string encoding_;
  const std::string name_;
  iconv_t converter_;
  std::string input_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<ByteSource> recoded(std::unique_ptr<ByteSource> source, const std::string& encoding, std::string name) {
  return encoding.empty() ? std::move(source) : std::make_unique<Recoder>(std::move(source), encoding, std::move(name));
}

}  // namespace millrace
