#pragma once

#include <millrace/transactional_output.h>

#include <deque>
#include <map>
#include <string>

#include "runtime/batch_reader.h"
#include "runtime/task.h"

namespace millrace {

/// A task of an output, with what it has prepared and not yet committed.
class OutputTask final : public Task {
 public:
  /// `senders` are the tasks that feed this one.
  OutputTask(ChainCommons& chain, TaskId id, const std::vector<TaskId>& senders);

  /// Executes at least one record, and goes on until the chain has something else to do. Returns the rest.
  std::string_view executeBatch(TaskId sender, std::string_view records);

  /// `sender` is a public id.
  [[gnu::always_inline]] void executeFused(const StreamInfo& stream, std::span<const detail::ValueView> values,
                                           int sender, std::string_view anchors) {
    tracker_.delivery().sender = sender;
    const Tuple tuple(stream, values, &tracker_.delivery());
    call("execute", [&] {
      if (metrics_.executed.get() % kTimingStride == 0) [[unlikely]] {
        return executeTimed(tuple, anchors);
      }
      execute(tuple, anchors);
    });
  }

  void onSenderEnded(TaskId sender);
  bool hasOpenSenders() const { return !openSenders_.empty(); }
  /// It holds tuples back until a table is whole, and so must hold the watermark too.
  bool awaitsTable() const { return table_ && openSenders_.contains(*table_); }

  void advanceWatermark(std::int64_t watermark) override;
  /// Runs what is due by the system's clock, and returns whether anything was.
  bool runProcessingTimers();
  std::optional<Time> nextProcessingTimer() const;
  /// For a unit that combines: null where tuples need the engine's care.
  detail::Shortcut* shortcut();
  void flushCombined();

  void idle();

  void prepare(std::uint64_t checkpoint) override;
  TaskCapture capture() override;
  void commitUpTo(std::uint64_t checkpoint);
  void complete();

 private:
  /// Of a fused task's tuples, one in so many is timed.
  static constexpr std::uint64_t kTimingStride = 1024;

  struct Prepared {
    std::uint64_t checkpoint;
    std::string handle;
  };

  void bind(IUnit& unit, StateDeclarer& state) override;
  void afterStart() override;
  void beforeStart() override;
  void beforeEnd() override;
  bool isReadyToEnd() const override { return !hasOpenSenders(); }

  /// The one with the earliest work before `time`, or null.
  detail::Scheduled* firstDue(TimeDomain domain, std::int64_t time) const;
  bool runDue(TimeDomain domain, std::int64_t time);

  [[gnu::always_inline]] void execute(const Tuple& tuple, std::string_view anchors) {
    activity_.tuple = &tuple;
    metrics_.executed.add();
    if (!anchors.empty() || !isPlain_) [[unlikely]] {
      return executeWithCare(tuple, anchors);
    }
    output_->execute(tuple);
  }
  /// With acks, poison tuples or a trail.
  void executeWithCare(const Tuple& tuple, std::string_view anchors);
  void executeTimed(const Tuple& tuple, std::string_view anchors);
  /// Returns false if the tuple is no poison.
  bool divert(const Tuple& tuple);

  IOutput* output_ = nullptr;
  ITransactionalOutput* transactional_ = nullptr;
  BatchReader reader_;
  /// Their number, by unit.
  std::map<UnitId, std::size_t> openSenders_;
  std::optional<UnitId> table_;
  /// Of the edges with a fields grouping, by their tuples' fields.
  std::map<const void*, std::vector<std::uint32_t>> keyFields_;
  std::vector<detail::Scheduled*> scheduled_;
  /// By tuple digest.
  std::map<std::string, pb::Poison> poison_;
  /// A tuple without anchors needs nothing but `execute`.
  bool isPlain_ = false;
  Time acksFlushed_;
  std::uint64_t callbacksAtIdle_ = 0;
  std::deque<Prepared> prepared_;
};

}  // namespace millrace
