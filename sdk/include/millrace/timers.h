#pragma once

#include <millrace/detail/agenda.h>
#include <millrace/event_time.h>

#include <cstddef>

namespace millrace {

class StateDeclarer;
class Timers;

struct Timer {
  Timestamp time;
  /// Those that it was set on.
  const Timers* timers;
  /// The stream has ended, so it fires whether its time has come or not.
  bool isEarly;
};

/// Timers for each key, held by the engine. Make it a member of an output and name it in `declareState`. A timer fires
/// once the watermark, or the system's clock, is past its time: `onTimer` then runs with its key as the current one.
///
/// When the stream ends, all that are left fire before `end`. In event time so do those that these set in turn, and one
/// that repeats for ever fails the topology; in processing time no more can be set.
class Timers final : private detail::Scheduled {
 public:
  explicit Timers(TimeDomain domain);

  /// For the current key, so within `execute` or `onTimer`. A key has at most one timer for each time.
  void set(Timestamp time);
  void cancel(Timestamp time);

  /// In this task.
  std::size_t size() const { return timers_.table.size(); }

 private:
  friend class StateDeclarer;

  void attach(IOutput& unit, TaskContext& context) override;
  std::int64_t nextDue() const override { return timers_.agenda.next(); }
  void runNext() override;
  void finish(std::uint64_t tuples) override;

  detail::TimedTable timers_;
  IOutput* unit_ = nullptr;
  /// How many more may be set after the end of the stream.
  std::uint64_t allowance_ = 0;
  bool isFinishing_ = false;
  std::vector<detail::ValueView> keyValues_;
};

}  // namespace millrace
