#pragma once

#include <millrace/config.h>
#include <millrace/fields_declarer.h>
#include <millrace/option_declarer.h>
#include <millrace/state_declarer.h>
#include <millrace/stream_channel.h>
#include <millrace/task_context.h>
#include <millrace/tuple.h>

#include <optional>
#include <string>
#include <string_view>

namespace millrace {

namespace detail {
class UnitAccess;
}

/// What inputs and outputs have in common. Each task has an object of its own, and all its callbacks run on one thread,
/// one at a time, in the order of their declarations here. They may block, sleep, or emit any number of tuples. An
/// exception that leaves a callback fails the task.
class IUnit {
 public:
  IUnit() = default;
  IUnit(const IUnit&) = delete;
  IUnit& operator=(const IUnit&) = delete;
  virtual ~IUnit() = default;

  /// Names the members that every task takes from the submitter.
  virtual void declareOptions(OptionDeclarer& /*options*/) {}
  /// Runs only in the submitter, to check those members and to settle what depends on the submitter's environment, such
  /// as a relative path.
  virtual void resolveOptions() {}

  /// The constructor and these three run in the submitter too, so they open nothing.
  virtual void declareOutputFields(FieldsDeclarer& /*declarer*/) {}
  virtual void declareState(StateDeclarer& state) { state.leaveUndeclared(); }
  virtual void toOutput(StreamChannel& /*out*/) {}

  /// Opens what the task needs, with the declared state restored if this is a restart. Both references last as long as
  /// the task.
  virtual void start(const Config& /*config*/, StreamChannel& /*out*/) {}

  /// `activate` follows `start` and `millrace resume`, and `deactivate` follows `millrace pause`. An input is asked for
  /// tuples only in between; everything else goes on.
  virtual void activate() {}
  virtual void deactivate() {}

  /// Runs at the period given to `tickEvery`, between other callbacks, until the task ends. Missed ticks are not made
  /// up.
  virtual void tick() {}

  /// Runs right before a checkpoint takes the declared state. An output may emit what it has held back; an input
  /// cannot.
  virtual void beforeCheckpoint(std::uint64_t /*checkpoint*/) {}

  /// Runs once, at the end of the stream: for an input after `emitEnd` and its last ack, for an output after every task
  /// upstream has ended and all their tuples were executed. An output may still emit; the end then travels on by
  /// itself.
  virtual void end() {}

  /// Runs on every orderly stop of a task that was started: right after `end`, or without it. A transactional output is
  /// closed after its last commit. It cannot emit.
  virtual void close() {}

  /// `unit-index`. Like `context` and `channel`, it is available from `start` on.
  const std::string& getName() const { return context().taskName(); }

 protected:
  TaskContext& context() const {
    if (context_ == nullptr) throwNotRunning();
    return *context_;
  }
  StreamChannel& channel() const {
    if (channel_ == nullptr) throwNotRunning();
    return *channel_;
  }

  /// See `TaskContext`.
  std::optional<std::string> getPublicCache(std::string_view key) const { return context().getPublicCache(key); }
  void setPublicCache(std::string_view key, std::optional<std::string_view> value) const {
    context().setPublicCache(key, value);
  }
  bool compareAndSetPublicCache(std::string_view key, std::optional<std::string_view> expected,
                                std::optional<std::string_view> value) const {
    return context().compareAndSetPublicCache(key, expected, value);
  }

 private:
  friend class detail::UnitAccess;
  [[noreturn]] static void throwNotRunning();

  TaskContext* context_ = nullptr;
  StreamChannel* channel_ = nullptr;
};

/// A unit that makes tuples.
class IInput : public IUnit {
 public:
  /// Runs once for the whole run, on task 0, before any task starts. Every task of the unit finds the result in
  /// `context().discovered()`, so that they divide the same work, such as one listing of a directory.
  virtual std::string discover(const Config& /*config*/) { return {}; }

  /// Runs in place of `discover` when a stopped run is resumed. Throws if the data is no longer what it was.
  virtual void checkUnchanged(const Config& /*config*/, const std::string& /*discovered*/) {}

  /// Is called again and again until `emitEnd`. After a call that emits nothing, the engine waits a little.
  virtual void nextTuple() = 0;

  /// One of these answers each `withId(id).emit(...)`. Where outputs have declared state or are transactional, `ack`
  /// waits for a checkpoint that holds the tuple's effects. `fail` follows an output's `fail` or a time-out, and may
  /// emit.
  virtual void ack(const MessageId& /*id*/) {}
  virtual void fail(const MessageId& /*id*/) {}
};

/// An input that tells its source how far the topology has safely got. It is closed only after the last checkpoint.
class ICommittingInput : public IInput {
 public:
  /// No restart will go back to before this checkpoint. Not every checkpoint is told.
  virtual void afterCheckpoint(std::uint64_t checkpoint) = 0;
};

/// A unit that consumes tuples, and may emit more.
class IOutput : public IUnit {
 public:
  virtual void execute(const Tuple& tuple) = 0;

  /// Runs when the task's thread has nothing more to do for now and is about to wait, and before each checkpoint: the
  /// time to send what `execute` has buffered.
  virtual void idle() {}

  /// Runs for each of its `Timers` that fires, with `key` as the current one of all its keyed state.
  virtual void onTimer(const Tuple& /*key*/, const Timer& /*timer*/) {}
  /// For a unit in event time: runs when the watermark has risen, after the timers that this has fired.
  virtual void onWatermark(Timestamp /*watermark*/) {}
  /// Runs once every task of that unit has ended, and all their tuples were executed. After a restart it runs again.
  virtual void onSourceEnded(const std::string& /*unit*/) {}

  /// By default what `execute` emits is anchored to its tuple, which is acked when `execute` returns unless it was
  /// failed. Return true to do both by hand, with `anchoredTo`, `ack` and `fail` of the channel.
  virtual bool acksManually() const { return false; }
};

}  // namespace millrace
