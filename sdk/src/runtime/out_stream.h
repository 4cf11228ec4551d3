#pragma once

#include <millrace/stream.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/out_edge.h"

namespace millrace {

class OutputTask;

std::shared_ptr<const StreamInfo> describeStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream);

/// One stream of one task, with its edges.
class OutStream final : public Stream {
 public:
  using Observer = std::function<void(const Tuple&)>;

  OutStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream, TaskId task, Tracker& tracker);

  void addEdge(ChainCommons& chain, EdgeId id, TaskId sender) { edges_.emplace_back(chain, id, sender); }
  void addFusedEdge(OutputTask& consumer) { fused_.push_back(&consumer); }
  /// Shows it every tuple.
  void observe(Observer observer) { observers_.push_back(std::move(observer)); }
  /// Shows it the next few tuples, which take the long way for that.
  void tap(int tuples, Observer observer) {
    tapped_ = tuples;
    tap_ = std::move(observer);
    update(closedWhen_);
  }
  /// For a crash test: shuffles by content, so that a replay goes where the first went.
  void makeRepeatable();
  /// After all of the above, on the task's thread.
  void prepare();
  /// Once the fused consumers have started.
  void findShortcut();

  bool hasTime() const { return timeField_ < info_->fields.size(); }
  /// The latest event time since the last call.
  std::int64_t takeLatestTime() { return std::exchange(latestTime_, INT64_MIN); }

  /// `closedWhen` completes "cannot emit ...", and is null while the stream is open.
  void update(const char* closedWhen) {
    closedWhen_ = closedWhen;
    // The first tuple of an input takes the long way, which checks its time.
    const bool isPlain = closedWhen == nullptr && !tracker_.isAnchoring() && !awaitsFirstTime_ && tapped_ == 0;
    (isDirect_ ? inlineDirectFields_ : inlineFields_) = isPlain ? fieldsIfInline_ : 0;
    shortcutFields_ = isPlain && shortcut_ != nullptr ? info_->fields.size() : 0;
  }

  const std::string& name() const { return info_->stream; }
  std::uint64_t emitted() const { return emitted_.get(); }

 private:
  /// Calls the one fused consumer.
  struct Handover final : detail::Shortcut {
    bool take(const detail::ValueView* values) override;

    OutputTask* consumer = nullptr;
    const StreamInfo* info = nullptr;
    std::size_t fields = 0;
    int sender = 0;
  };

  void sendAny(std::span<const detail::ValueView> values, detail::Envelope* envelope) override;
  /// Returns the packed size.
  std::size_t check(std::span<const detail::ValueView> values) const;
  void noteTime(const detail::ValueView& time);
  void chooseTask(const detail::Envelope* envelope);
  [[noreturn]] void refuse(const std::string& problem) const;

  const std::shared_ptr<const StreamInfo> info_;
  const bool isDirect_;
  /// For the tuples that observers and custom groupings see.
  const detail::Delivery origin_;
  Tracker& tracker_;
  std::vector<OutEdge> edges_;
  std::vector<OutputTask*> fused_;
  Handover handover_;
  std::vector<Observer> observers_;
  Observer tap_;
  int tapped_ = 0;
  std::size_t fieldsIfInline_ = 0;
  bool awaitsFirstTime_ = false;
  const char* closedWhen_ = "before start";
};

}  // namespace millrace
