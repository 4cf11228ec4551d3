#include "connectors/records/record_reader.h"

#include <millrace/limits.h>

#include <algorithm>

#include "base/text.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kReadBytes = 64 << 10;

}  // namespace

RecordReader::RecordReader(const ReadOptions& options, std::unique_ptr<ByteSource> source, std::string name)
    : options_(options),
      format_(options.format),
      isPlain_(millrace::isPlainLines(options)),
      source_(std::move(source)),
      name_(std::move(name)),
      decoder_(isPlain_ || isTabular(format_) ? nullptr : Decoder::make(options)),
      countsLines_(!source_->countBefore(0, '\n')) {}

std::uint64_t RecordReader::line() {
  const std::uint64_t start = bufferOffset_ + static_cast<std::uint64_t>(text_.data() - buffer_.data());
  if (!countsLines_) return source_->countBefore(start, lineEnd_).value() + 1;
  lineEnds_ += countOf(lineEnd_, {&buffer_[std::exchange(countedTo_, start) - bufferOffset_], text_.data()});
  return lineEnds_ + 1;
}

std::string RecordReader::describeUnseenColumns() const {
  const std::vector<std::string> unseen = decoder_ ? decoder_->unseenColumns() : std::vector<std::string>();
  return unseen.empty() ? ""
                        : fmt::format("'{}': no record so far has the key {}, so it is null; is it misspelt?", name_,
                                      join(unseen, " or "));
}

bool RecordReader::refill() {
  constexpr std::uint64_t kPastTheEnd = 1 << 10;
  if (isAtEnd_) return false;
  text_ = unread();
  if (text_.size() > limits::kTupleBytes + 2) {
    failFatally("'{}', line {}: the record is longer than the limit of {} MiB{}", name_, line(),
                limits::kTupleBytes >> 20,
                isTabular(format_) && text_.find('\n') != std::string_view::npos ? "; is a quote never closed?" : "");
  }
  if (countsLines_) line();
  if (consumed_ > 0) std::memmove(buffer_.data(), buffer_.data() + consumed_, filled_ - consumed_);
  bufferOffset_ += consumed_;
  filled_ -= std::exchange(consumed_, 0);
  // Little is read past the range, unless a long record calls for it. That one is framed anew after each read.
  const std::uint64_t usual = std::min(kReadBytes, end_ - std::min(end_, bufferOffset_ + filled_)) + kPastTheEnd;
  const std::size_t before = filled_;
  const std::size_t wanted = before + std::max<std::uint64_t>(usual, before / 2);
  if (buffer_.size() < wanted) buffer_.resize(wanted);
  do {
    const std::optional<std::size_t> size = source_->read(std::span(buffer_).first(wanted).subspan(filled_));
    if (!size) break;
    filled_ += *size;
    isAtEnd_ = *size == 0;
  } while (!isAtEnd_ && filled_ < before + before / 2);
  return filled_ > before || isAtEnd_;
}

void RecordReader::checkStart() {
  const std::string_view head = unread();
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff"))
    failFatally("'{}' is UTF-16 or UTF-32; save it as UTF-8, or for a file set the option 'encoding'", name_);
  if (head.starts_with("PK\x03\x04") || (head.size() > 262 && head.substr(257, 6) == "ustar\0"sv) ||
      (head.size() > 265 && head.substr(257, 8) == "ustar  \0"sv)) {
    failFatally("'{}' is a zip or tar archive, or a spreadsheet's own file; unpack it, or save it as CSV", name_);
  }
  consumed_ = filled_ - withoutByteOrderMark(head).size();
  isStartChecked_ = true;
}

bool RecordReader::readHeader() {
  while (!isStartChecked_) {
    // A short first line is not kept waiting for more.
    if (filled_ >= 4 || unread().ends_with('\n') || isAtEnd_) {
      checkStart();
    } else if (!refill()) {
      return false;
    }
  }
  if (!isTabular(format_) || table_ != nullptr) return true;
  while (unread().size() < kReadBytes && refill()) continue;
  try {
    std::optional<CsvHeader> header = options_.header ? findHeader(unread(), isAtEnd_, options_) : headerless(options_);
    for (; !header; header = findHeader(unread(), isAtEnd_, options_)) {
      if (!refill()) return false;
    }
    const std::string_view firstRow = unread().substr(0, kReadBytes);
    if (firstRow.find('\n') == std::string_view::npos && std::ranges::count(firstRow, '\r') > 1) lineEnd_ = '\r';
    consumed_ += header->size;
    decoder_.reset(table_ = new CsvDecoder(options_, std::move(*header)));
  } catch (const FatalError&) {
    throw;
  } catch (const Error& error) {
    failFatally("'{}': {}", name_, error.what());
  }
  return true;
}

void RecordReader::jumpTo(std::uint64_t offset) {
  if (offset > bufferOffset_ + filled_ && source_->seek(offset)) {
    bufferOffset_ = offset;
    consumed_ = filled_ = 0;
  } else {
    consumed_ = std::min<std::uint64_t>(offset - bufferOffset_, filled_);
  }
}

RecordReader::Status RecordReader::place() {
  if (!readHeader()) return Status::Waiting;
  if (position() < resumeAt_) {
    isWithinLine_ = false;
    jumpTo(resumeAt_);
  }
  if (position() >= resumeAt_ && position() < begin_ && table_ == nullptr) {
    jumpTo(begin_ - 1);
    isWithinLine_ = true;
  }
  if (isWithinLine_ && position() < end_) {
    const std::size_t lineFeed = unread().find('\n');
    isWithinLine_ = lineFeed == std::string_view::npos;
    consumed_ = isWithinLine_ ? filled_ : consumed_ + lineFeed + 1;
  }
  // Only what is before it tells whether a line feed is quoted. Lines without a quote need no closer look.
  while (position() >= resumeAt_ && position() < begin_ && table_ != nullptr) {
    const std::string_view ahead = unread().substr(0, begin_ - position());
    consumed_ += ahead.substr(0, ahead.find('"')).rfind(lineEnd_) + 1;
    const std::size_t size = position() < begin_ ? frame() : 0;
    if (size == 0) break;
    consumed_ += size;
  }
  isPlaced_ = position() >= std::max(resumeAt_, begin_) && (!isWithinLine_ || position() >= end_);
  return isPlaced_ || refill() ? Status::Nothing : isAtEnd_ ? Status::End : Status::Waiting;
}

std::size_t RecordReader::frame() {
  const std::string_view rest = unread();
  if (table_ != nullptr) {
    const std::size_t size = row_.scan(rest, table_->header().dialect, isAtEnd_);
    text_ = row_.text();
    return size;
  }
  const std::size_t lineFeed = rest.find('\n');
  text_ = withoutReturn(rest.substr(0, lineFeed));
  return lineFeed != std::string_view::npos ? lineFeed + 1 : isAtEnd_ ? rest.size() : 0;
}

RecordReader::Status RecordReader::nextWithCare() {
  if (!isPlaced_) return place();
  if (position() >= end_) return Status::End;
  std::size_t size = frame();
  for (; size == 0; size = frame()) {
    if (!refill()) return isAtEnd_ ? Status::End : Status::Waiting;
  }
  consumed_ += size;
  if (text_.size() > limits::kTupleBytes)
    failFatally("'{}', line {}: the record is longer than the limit of {} MiB", name_, line(),
                limits::kTupleBytes >> 20);
  if (isPlain_) return Status::Record;
  try {
    if (!(table_ != nullptr ? table_->decode(row_) : decoder_->decode(text_))) return Status::Nothing;
    decoder_->checkRequired();
    return Status::Record;
  } catch (const Malformed&) {
    throw;
  } catch (const Error& error) {
    failFatally("'{}', line {}: {}", name_, line(), error.what());
  }
}

}  // namespace millrace
