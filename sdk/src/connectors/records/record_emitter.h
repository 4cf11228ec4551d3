#pragma once

#include <millrace/stream_channel.h>
#include <millrace/task_context.h>

#include <functional>
#include <memory>
#include <string_view>

#include "connectors/records/record_reader.h"

namespace millrace {

/// Emits an input's records, and sends the malformed ones to its `bad` stream or fails.
class RecordEmitter {
 public:
  RecordEmitter(TaskContext& context, StreamChannel& out);

  void emit(std::span<const detail::ValueView> values) { out_.emit(Tuple(*info_, values)); }

  /// Decodes and emits a record that came by itself. `more` follow its values. `where` is asked only for a bad one.
  struct Place {
    std::string source;
    const char* unit;
    std::int64_t number;
  };
  void emit(Decoder& decoder, std::string_view record, std::span<const detail::ValueView> more,
            const std::function<Place()>& where);

  /// For a message that has no value at all.
  void emitNulls(std::size_t count, std::span<const detail::ValueView> more);

  /// Emits records until `budget` is spent, or the reader has no more now. Returns `Record` in the first case.
  RecordReader::Status pump(RecordReader& reader, int& budget);

  /// How many `pump` has emitted.
  std::uint64_t records() const { return records_; }

  bool hasBadStream() const { return bad_ != nullptr; }
  void reject(const Place& place, std::string_view record, std::string_view reason);

 private:
  TaskContext& context_;
  Stream& out_;
  /// Null if nothing reads it.
  Stream* bad_ = nullptr;
  const std::shared_ptr<StreamInfo> info_ = std::make_shared<StreamInfo>();
  std::vector<detail::ValueView> joined_;
  std::uint64_t records_ = 0;
  bool hasJudgedColumns_ = false;
};

}  // namespace millrace
