#pragma once

#include <map>
#include <optional>
#include <vector>

#include "runtime/chain_commons.h"
#include "time/input_clock.h"

namespace millrace {

class OutputTask;
class Task;

/// A chain's event time: it takes the watermark from the input or the channels, gives it to the tasks in order, and
/// sends it on. For an input it also keeps in step with the other inputs.
class ChainClock {
 public:
  /// `head` feeds `outputs`, or is the first of them.
  ChainClock(ChainCommons& chain, Task& head, const std::vector<OutputTask*>& outputs, std::size_t channels);

  void start();
  void onMark(std::size_t channel, const Batch& batch);
  void onEnd(std::size_t channel);
  void onNews(const TimeNews& news);

  /// Between callbacks. `isListening` says whether the input is free to emit from now on. With `isUrgent` it does not
  /// wait for its period. Returns whether it did anything.
  bool serve(bool isListening, bool isUrgent = false);
  std::optional<Time> nextDeadline() const;

  /// Whether the input is to wait for other inputs.
  bool holdsInput() const { return isAhead_ || !awaitedTasks_.empty(); }
  /// How many tuples the input may emit before `serve` should be called again.
  std::uint64_t stride() const { return stride_; }

 private:
  bool readInput(Time now);
  void apply(Mark mark);
  void send();
  void tellPeers(std::int64_t progress);
  std::int64_t slowestPeer() const;

  ChainCommons& chain_;
  Task& head_;
  const std::vector<OutputTask*>& outputs_;
  const bool carriesTime_;
  WatermarkMerger merger_;
  Duration period_{};

  Mark mark_;
  Mark sent_;
  Time nextSend_;
  /// The receivers may be ahead of this chain, after it was idle or restored, until they have said how far.
  bool isInDoubt_ = false;
  std::size_t answersAwaited_ = 0;
  std::int64_t receiversWatermark_ = detail::kNoTime;

  // For an input.
  bool readsInput_ = false;
  bool isListening_ = false;
  Time lastServed_;
  Time lastRead_;
  Duration listened_{};
  std::uint64_t emittedAtRead_ = 0;
  std::uint64_t stride_ = UINT32_MAX;
  bool isAhead_ = false;
  /// How far the tasks have got that it keeps in step with.
  std::map<TaskId, std::int64_t> peers_;
  /// Those of tables that it waits for, and those that are to hear how far it has got.
  std::set<TaskId> awaitedTasks_;
  std::vector<TaskId> listeners_;
  std::int64_t told_ = detail::kNoTime;
};

}  // namespace millrace
