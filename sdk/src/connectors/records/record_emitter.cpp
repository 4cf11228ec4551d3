#include "connectors/records/record_emitter.h"

#include <algorithm>

#include "base/text.h"
#include "connectors/records/problems.h"
#include "connectors/records/utf8.h"

namespace millrace {

RecordEmitter::RecordEmitter(TaskContext& context, StreamChannel& out)
    : context_(context), out_(out.stream(kDefaultStream)) {
  if (std::ranges::count(context.consumers(), kBadRecords, &EdgeInfo::stream) > 0) bad_ = &out.stream(kBadRecords);
}

void RecordEmitter::reject(const Place& place, std::string_view record, std::string_view reason) {
  if (bad_ == nullptr) {
    failFatally("'{}', {} {}: {}. To go on past such records, wire the input's '{}' stream", place.source, place.unit,
                place.number, reason, kBadRecords);
  }
  context_.counter("bad-records").add();
  // So that any output can hold them.
  const auto asText = [](std::string_view text) {
    return isUtf8(text) ? Value(text) : Value(Bytes{std::string(text)});
  };
  bad_->emit(asText(place.source), place.number, asText(record), asText(reason));
}

void RecordEmitter::emit(Decoder& decoder, std::string_view record, std::span<const detail::ValueView> more,
                         const std::function<Place()>& where) {
  try {
    if (!decoder.decode(record)) return;
    decoder.checkRequired();
  } catch (const Malformed& error) {
    return reject(where(), record, error.what());
  } catch (const Error& error) {
    const Place place = where();
    failFatally("'{}', {} {}: {}", place.source, place.unit, place.number, error.what());
  }
  if (more.empty()) return emit(decoder.values());
  joined_.assign(decoder.values().begin(), decoder.values().end());
  joined_.insert(joined_.end(), more.begin(), more.end());
  emit(joined_);
}

void RecordEmitter::emitNulls(std::size_t count, std::span<const detail::ValueView> more) {
  joined_.assign(count, {});
  joined_.insert(joined_.end(), more.begin(), more.end());
  emit(joined_);
}

RecordReader::Status RecordEmitter::pump(RecordReader& reader, int& budget) {
  using Status = RecordReader::Status;
  const bool isLines = reader.isPlainLines();
  const bool hadHeader = reader.table() != nullptr;
  Status status = Status::Record;
  for (; budget > 0; --budget) {
    try {
      status = reader.next();
    } catch (const Malformed& error) {
      reject({reader.name(), "line", static_cast<std::int64_t>(reader.line())}, reader.text(), error.what());
      continue;
    }
    if (status == Status::Record) {
      ++records_;
      isLines ? out_.emit(reader.text()) : emit(reader.values());
    } else if (status != Status::Nothing) {
      break;
    }
  }
  if (!hadHeader && reader.table() != nullptr && reader.table()->header().titleRows > 0) {
    context_.logger().warn(describeTitle(reader.table()->header(), reader.name()));
  }
  constexpr std::uint64_t kRecordsToJudge = 1000;
  if (!hasJudgedColumns_ && records_ > 0 &&
      (records_ >= kRecordsToJudge || status == Status::End || status == Status::Waiting)) {
    hasJudgedColumns_ = true;
    if (const std::string warning = reader.describeUnseenColumns(); !warning.empty()) context_.logger().warn(warning);
  }
  return budget == 0 ? Status::Record : status;
}

}  // namespace millrace
