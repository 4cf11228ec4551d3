#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>

#include "connectors/records/byte_source.h"
#include "connectors/records/csv_decoder.h"

namespace millrace {

/// Cuts a source of bytes into records, and decodes them. Positions count the source's bytes.
class RecordReader {
 public:
  enum class Status {
    Record,
    /// An empty row, or a stretch on the way to where the reading starts.
    Nothing,
    /// More may come later.
    Waiting,
    End,
  };

  /// `options` must outlive it, and have a format. `name` is for messages.
  RecordReader(const ReadOptions& options, std::unique_ptr<ByteSource> source, std::string name);

  /// Goes on at `position`, which an earlier `position()` returned.
  void resumeAt(std::uint64_t position) {
    resumeAt_ = std::max(resumeAt_, position);
    isPlaced_ = false;
  }
  /// Reads only the records that start from `begin` to before `end`. Ranges only move forward.
  void restrictTo(std::uint64_t begin, std::uint64_t end) {
    begin_ = begin;
    end_ = end;
    isPlaced_ = false;
  }

  /// Throws `Malformed` for a record that it has then passed, and `FatalError` for what is wrong with all the rest.
  Status next() {
    if (!isPlaced_ || position() >= end_ || !isPlain_) return nextWithCare();
    const char* const start = buffer_.data() + consumed_;
    const auto* lineFeed = static_cast<const char*>(std::memchr(start, '\n', filled_ - consumed_));
    if (lineFeed == nullptr) return nextWithCare();
    consumed_ += static_cast<std::size_t>(lineFeed - start) + 1;
    text_ = withoutReturn({start, lineFeed});
    return Status::Record;
  }

  // These three are of the last record, and last until the next call.
  std::string_view text() const { return text_; }
  std::uint64_t line();
  /// Not for plain lines, which are just `text`.
  std::span<const detail::ValueView> values() const { return decoder_->values(); }

  /// Where the next record starts.
  std::uint64_t position() const { return bufferOffset_ + consumed_; }
  /// Whether it has reached the first record to read. Until then, `position` is not one to resume at.
  bool isPlaced() const { return isPlaced_; }
  /// Whether it holds the start of a record whose end has not come.
  bool hasUnfinishedRecord() const { return consumed_ < filled_; }
  bool hasUnfinishedLines() const { return unread().find('\n') != std::string_view::npos; }

  /// Reads up to the end of the header, and returns false if that must wait. `table` is null until then, and for other
  /// formats.
  bool readHeader();
  const CsvDecoder* table() const { return table_; }
  /// A warning if no record so far has had some column, or else an empty string.
  std::string describeUnseenColumns() const;

  const std::string& name() const { return name_; }
  void rename(std::string name) { name_ = std::move(name); }
  int descriptor() const { return source_->descriptor(); }
  bool isPlainLines() const { return isPlain_; }

 private:
  static std::string_view withoutReturn(std::string_view line) {
    return line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0));
  }
  std::string_view unread() const { return {buffer_.data() + consumed_, filled_ - consumed_}; }

  Status nextWithCare();
  /// Takes a step toward the first record to read.
  Status place();
  void jumpTo(std::uint64_t offset);
  /// The size of the next record with its line end, or 0 if it is not all there.
  std::size_t frame();
  /// Returns false if there is nothing more for now.
  bool refill();
  void checkStart();

  const ReadOptions& options_;
  const Format format_;
  const bool isPlain_;
  std::unique_ptr<ByteSource> source_;
  std::string name_;
  std::unique_ptr<Decoder> decoder_;
  CsvDecoder* table_ = nullptr;
  CsvRow row_;
  std::string_view text_;

  std::uint64_t resumeAt_ = 0;
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = UINT64_MAX;
  bool isStartChecked_ = false;
  bool isPlaced_ = false;
  bool isWithinLine_ = false;

  std::string buffer_;
  std::uint64_t bufferOffset_ = 0;
  std::size_t consumed_ = 0;
  std::size_t filled_ = 0;
  bool isAtEnd_ = false;
  char lineEnd_ = '\n';
  /// For a source that cannot count them: the line ends before `countedTo_`.
  std::uint64_t lineEnds_ = 0;
  std::uint64_t countedTo_ = 0;
  const bool countsLines_;
};

}  // namespace millrace
