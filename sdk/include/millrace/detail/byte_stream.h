#pragma once

#include <millrace/detail/packing.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace millrace::detail {

/// A growing buffer for stored state. It grows by remapping its pages, so that a task never pauses for a large copy.
class ByteWriter {
 public:
  ByteWriter() = default;
  ByteWriter(const ByteWriter&) = delete;
  ByteWriter& operator=(const ByteWriter&) = delete;
  ~ByteWriter();

  /// Seven bits to a byte, lowest first.
  void writeNumber(std::uint64_t number) {
    char* out = room(10);
    for (; number >= 0x80; number >>= 7) *out++ = static_cast<char>(number | 0x80);
    *out++ = static_cast<char>(number);
    end_ = out;
  }
  void writeRaw(std::string_view bytes) {
    copyBytes(room(bytes.size()), bytes.data(), bytes.size());
    end_ += bytes.size();
  }
  void writeSized(std::string_view bytes) {
    writeNumber(bytes.size());
    writeRaw(bytes);
  }
  /// Puts the number of bytes that `write` adds in front of them.
  template <class Write>
  void writeSizedBy(Write write) {
    writeNumber(0);
    const std::size_t start = bytes().size();
    write();
    const std::size_t size = bytes().size() - start;
    if (size >= 0x80) return insertSize(start, size);
    begin_[start - 1] = static_cast<char>(size);
  }

  std::string_view bytes() const { return {begin_, end_}; }
  void clear() { end_ = begin_; }

 private:
  char* room(std::size_t size) {
    if (static_cast<std::size_t>(limit_ - end_) < size) grow(size);
    return end_;
  }
  void grow(std::size_t size);
  void insertSize(std::size_t start, std::size_t size);

  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

[[noreturn]] void throwDamagedState();

/// Reads what a `ByteWriter` wrote. Throws `Error` rather than read past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t readNumber() {
    std::uint64_t number = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(readRaw(1)[0]);
      number |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return number;
    }
    throwDamagedState();
  }
  std::string_view readRaw(std::size_t size) {
    if (size > rest_.size()) throwDamagedState();
    const std::string_view bytes(rest_.data(), size);
    rest_.remove_prefix(size);
    return bytes;
  }
  std::string_view readSized() { return readRaw(readNumber()); }

  std::size_t remaining() const { return rest_.size(); }

 private:
  std::string_view rest_;
};

}  // namespace millrace::detail
