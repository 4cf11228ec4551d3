#pragma once

#include <millrace/window.h>

#include <array>

#include "runtime/combining.h"
#include "windows/staged_rows.h"
#include "windows/state_layout.h"
#include "windows/time_unit.h"

namespace millrace {

/// What a combiner has merged: the keys, the times of the first and the last tuple or of their slice, and the state.
inline constexpr std::string_view kCombinedStream = "combined";

/// Aggregates tuples by key and slice on their sender's thread. It passes on as they are those that might be late, and
/// for a while all, when keys turn out not to repeat. It is empty at every checkpoint.
class Combiner final : private detail::Shortcut, public TimeUnit, public Combining {
 public:
  Combiner(Window window, const std::vector<Aggregate>& aggregates);

  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override { state.usesEventTime(); }
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  void onWatermark(Timestamp watermark) override;
  void beforeCheckpoint(std::uint64_t /*checkpoint*/) override { flush(); }

  void bind(const std::int64_t& safeFrom, Counter& executed) override;
  Shortcut* shortcut() override { return layout_.isPlain() && plain_.size() <= kMostPlainParts ? this : nullptr; }
  void flush() override;

 private:
  static constexpr std::size_t kMostPlainParts = 8;
  static constexpr std::size_t kWaitingTuples = 64;

  /// A tuple of the open slice with a short key, whose slot is being fetched.
  struct Waiting {
    std::uint64_t low;
    std::uint64_t high;
    std::uint32_t hash;
    std::uint32_t keySize;
    /// By part.
    std::array<ValueType, kMostPlainParts> types;
    std::array<std::uint64_t, kMostPlainParts> words;
  };

  bool take(const detail::ValueView* values) override;
  void clearStage() override;
  bool takeInGeneral(const detail::ValueView* values);
  void addWaiting();
  bool isRefused(const detail::ValueView* values) const;
  /// Null if the tuple is to be passed on.
  void* stateFor(const detail::ValueView* values);

  const Window window_;
  const std::int64_t slice_;
  /// For sessions, it ends with the least and the greatest time.
  StateLayout layout_;
  const std::size_t ownParts_;
  const std::vector<PlainPart>& plain_ = layout_.plainParts();
  std::size_t fields_ = 0;

  std::vector<std::uint32_t> keyFields_;
  /// `SIZE_MAX` if there is not just one.
  std::size_t soleKey_ = 0;
  const std::int64_t* safeFrom_ = nullptr;

  Stream* combined_ = nullptr;

  detail::KeyedTable table_;
  std::int64_t watermark_ = detail::kNoTime;
  StagedRows staged_{stage_, table_, plain_};
  /// Of the latest slice. The stage has the stretch of it in which tuples cannot be late, which is empty while none may
  /// be combined.
  std::int64_t sliceStart_ = 0;
  std::uint32_t sliceHash_ = 0;
  std::int64_t flushAfter_ = detail::kEndOfTime;
  std::string keyBytes_;
  std::size_t waitingCount_ = 0;
  std::array<Waiting, kWaitingTuples> waiting_{};

  /// Since it last judged whether combining pays.
  std::uint64_t judgedAt_ = 0;
  std::uint64_t entriesSent_ = 0;
  std::uint64_t flushedAt_ = 0;
  std::uint64_t resumeAt_ = 0;
  std::uint64_t pause_ = 0;
};

}  // namespace millrace
