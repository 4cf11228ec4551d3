#include "connectors/files/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <strings.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "base/descriptor.h"
#include "base/fail.h"

namespace millrace {
namespace {

using namespace std::string_view_literals;
using Archive = std::unique_ptr<archive, int (*)(archive*)>;

constexpr std::string_view kGzipMagic = "\x1f\x8b\x08";

class Decompressor final : public ByteSource {
 public:
  Decompressor(std::unique_ptr<ByteSource> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}
  ~Decompressor() override {
    if (kind_ == Kind::Gzip) ::inflateEnd(&gzip_);
  }

  std::optional<std::size_t> read(std::span<char> buffer) override {
    if (kind_ == Kind::Unknown && !recognize()) return std::nullopt;
    if (kind_ == Kind::Gzip) return readGzip(buffer);
    if (kind_ == Kind::Other) return readArchive(buffer);
    if (input_.empty()) return source_->read(buffer);
    const std::size_t size = input_.copy(buffer.data(), buffer.size());
    input_.remove_prefix(size);
    return size;
  }
  int descriptor() const override { return source_->descriptor(); }

 private:
  enum class Kind { Unknown, Plain, Gzip, Other };

  /// Adds to `input_`, which is empty or at the start of the buffer. Returns false if that must wait.
  bool pull() {
    const std::optional<std::size_t> size = source_->read(std::span(buffer_).subspan(input_.size()));
    input_ = {buffer_.data(), input_.size() + size.value_or(0)};
    isAtEnd_ = size == 0;
    return size.has_value();
  }

  bool recognize() {
    while (input_.size() < kMagicBytes && !input_.ends_with('\n') && !isAtEnd_) {
      if (!pull()) return false;
    }
    // libarchive does not check gzip's checksum, so it would let damage through.
    if (input_.starts_with(kGzipMagic) && ::inflateInit2(&gzip_, 16 + MAX_WBITS) != Z_OK) throw std::bad_alloc();
    kind_ = input_.starts_with(kGzipMagic) ? Kind::Gzip : isCompressed(input_) ? Kind::Other : Kind::Plain;
    return true;
  }

  [[noreturn]] void failDamaged(const char* reason) const {
    failFatally("the compressed input '{}' is damaged or cut short: {}", name_,
                reason != nullptr ? reason : "it ends early");
  }

  std::optional<std::size_t> readGzip(std::span<char> buffer) {
    gzip_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    gzip_.avail_out = static_cast<uInt>(buffer.size());
    while (gzip_.avail_out == buffer.size()) {
      if (input_.empty() && !pull()) return std::nullopt;
      const bool isBetweenMembers = gzip_.total_in == 0;
      if (isBetweenMembers) input_.remove_prefix(std::min(input_.find_first_not_of('\0'), input_.size()));
      if (isBetweenMembers && isAtEnd_ && input_.empty()) break;
      gzip_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input_.data()));
      gzip_.avail_in = static_cast<uInt>(input_.size());
      const int result = ::inflate(&gzip_, Z_NO_FLUSH);
      input_.remove_prefix(input_.size() - gzip_.avail_in);
      if (result == Z_STREAM_END) {
        ::inflateReset(&gzip_);
      } else if (result != Z_OK && (result != Z_BUF_ERROR || isAtEnd_)) {
        failDamaged(gzip_.msg);
      }
    }
    return buffer.size() - gzip_.avail_out;
  }

  /// libarchive cannot be told to come back later, so this waits.
  static la_ssize_t feed(archive* reader, void* owner, const void** bytes) {
    auto& self = *static_cast<Decompressor*>(owner);
    try {
      while (self.input_.empty() && !self.pull()) {
        std::array<pollfd, 1> ready{{{self.descriptor(), POLLIN, 0}}};
        waitForDescriptors(ready, 1s);
      }
    } catch (const std::exception& error) {
      ::archive_set_error(reader, EIO, "%s", error.what());
      return -1;
    }
    *bytes = self.input_.data();
    return static_cast<la_ssize_t>(std::exchange(self.input_, {}).size());
  }

  std::size_t readArchive(std::span<char> buffer) {
    if (!archive_) {
      archive_.reset(::archive_read_new());
      for (const auto support :
           {::archive_read_support_filter_zstd, ::archive_read_support_filter_bzip2, ::archive_read_support_filter_xz,
            ::archive_read_support_format_raw, ::archive_read_support_format_empty}) {
        support(archive_.get());
      }
      archive_entry* entry = nullptr;
      int result = ::archive_read_open(archive_.get(), this, nullptr, feed, nullptr);
      if (result == ARCHIVE_OK) result = ::archive_read_next_header(archive_.get(), &entry);
      if (result < ARCHIVE_OK) failDamaged(::archive_error_string(archive_.get()));
      isEmpty_ = result == ARCHIVE_EOF;
    }
    const la_ssize_t size = isEmpty_ ? 0 : ::archive_read_data(archive_.get(), buffer.data(), buffer.size());
    if (size < 0) failDamaged(::archive_error_string(archive_.get()));
    return static_cast<std::size_t>(size);
  }

  std::unique_ptr<ByteSource> source_;
  const std::string name_;
  Kind kind_ = Kind::Unknown;
  std::string buffer_ = std::string(64 << 10, '\0');
  std::string_view input_;
  bool isAtEnd_ = false;
  z_stream gzip_{};
  Archive archive_{nullptr, ::archive_read_free};
  bool isEmpty_ = false;
};

}  // namespace

bool isCompressed(std::string_view head) {
  // The last is a skippable frame, with which parallel Zstandard starts.
  constexpr std::array kMagics{kGzipMagic, "\x28\xb5\x2f\xfd"sv, "\xfd\x37zXZ"sv, "\x50\x2a\x4d\x18"sv};
  const bool isBzip2 = head.starts_with("BZh") && head.size() >= kMagicBytes &&
                       (head.substr(4, 6) == "1AY&SY" || head.substr(4, 6) == "\x17rE8P\x90");
  return isBzip2 || std::ranges::any_of(kMagics, [&](std::string_view magic) { return head.starts_with(magic); });
}

std::string_view withoutCompression(std::string_view name) {
  for (const std::string_view extension : {".gz", ".zst", ".zstd", ".bz2", ".xz"}) {
    const std::size_t stem = name.size() - extension.size();
    if (name.size() > extension.size() && ::strncasecmp(&name[stem], extension.data(), extension.size()) == 0)
      return name.substr(0, stem);
  }
  return name;
}

std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source, std::string name) {
  return std::make_unique<Decompressor>(std::move(source), std::move(name));
}

std::string compress(std::string_view bytes, FileOutput::Compression compression) {
  // More than either format makes of any input.
  std::string result(bytes.size() + bytes.size() / 64 + 1024, '\0');
  std::size_t used = 0;
  const Archive owner(::archive_write_new(), ::archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(::archive_entry_new(), ::archive_entry_free);
  archive* const writer = owner.get();
  ::archive_entry_set_filetype(entry.get(), AE_IFREG);
  const bool isGzip = compression == FileOutput::Compression::Gzip;
  if ((isGzip ? ::archive_write_add_filter_gzip : ::archive_write_add_filter_zstd)(writer) != ARCHIVE_OK ||
      ::archive_write_set_format_raw(writer) != ARCHIVE_OK ||
      ::archive_write_set_bytes_per_block(writer, 0) != ARCHIVE_OK ||
      ::archive_write_open_memory(writer, result.data(), result.size(), &used) != ARCHIVE_OK ||
      ::archive_write_header(writer, entry.get()) != ARCHIVE_OK ||
      ::archive_write_data(writer, bytes.data(), bytes.size()) != static_cast<la_ssize_t>(bytes.size()) ||
      ::archive_write_close(writer) != ARCHIVE_OK) {
    fail("cannot compress: {}", ::archive_error_string(writer));
  }
  result.resize(used);
  return result;
}

}  // namespace millrace
