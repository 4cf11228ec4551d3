#pragma once

#include <millrace/window.h>

#include "runtime/combining.h"
#include "windows/state_layout.h"
#include "windows/time_unit.h"

namespace millrace {

/// What a combiner has merged: the keys, the times of the first and the last tuple or of their slice, and the state.
inline constexpr std::string_view kCombinedStream = "combined";

/// Aggregates tuples by key and slice on their sender's thread. It passes on as they are those that might be late, and
/// for a while all, when keys turn out not to repeat. It is empty at every checkpoint.
class Combiner final : public TimeUnit, public Combining, private detail::Shortcut {
 public:
  Combiner(Window window, const std::vector<Aggregate>& aggregates);

  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override { state.usesEventTime(); }
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void onWatermark(Timestamp watermark) override;
  void beforeCheckpoint(std::uint64_t /*checkpoint*/) override { flush(); }

  void bind(const std::int64_t& safeFrom, Counter& executed) override;
  Shortcut* shortcut() override { return plain_.size() == layout_.parts().size() ? this : nullptr; }
  void flush() override;

 private:
  struct PlainPart {
    detail::Aggregator::Kind kind;
    std::uint32_t field;
    std::uint32_t offset;
    /// A bit for each type that it takes.
    std::uint32_t types;
  };

  bool take(const detail::ValueView* values) override;
  /// Null if the tuple is to be passed on.
  void* stateFor(const detail::ValueView* values);
  void* stateInGeneral(const detail::ValueView* values);

  const Window window_;
  const std::int64_t slice_;
  /// For sessions, it ends with the least and the greatest time.
  StateLayout layout_;
  const std::size_t ownParts_;
  std::vector<PlainPart> plain_;
  std::size_t fields_ = 0;
  std::size_t timeField_ = 0;
  std::vector<std::uint32_t> keyFields_;
  /// Any field, if there is not just one key.
  std::size_t soleKey_ = 0;
  const std::int64_t* safeFrom_ = nullptr;
  Counter* executed_ = nullptr;
  Stream* combined_ = nullptr;

  detail::KeyedTable table_;
  std::int64_t watermark_ = detail::kNoTime;
  /// The stretch of the latest slice in which tuples cannot be late. It is empty while none may be combined.
  std::int64_t openFrom_ = 0;
  std::uint64_t openLength_ = 0;
  std::int64_t sliceStart_ = 0;
  std::uint32_t sliceHash_ = 0;
  std::int64_t flushAfter_ = detail::kEndOfTime;
  std::string keyBytes_;

  /// Since it last judged whether combining pays.
  std::uint64_t judgedAt_ = 0;
  std::uint64_t entriesSent_ = 0;
  std::uint64_t flushedAt_ = 0;
  std::uint64_t resumeAt_ = 0;
  std::uint64_t pause_ = 0;
};

}  // namespace millrace
