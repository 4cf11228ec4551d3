#pragma once

#include <millrace/unit.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "metrics/key_sampler.h"
#include "runtime/context.h"
#include "runtime/task_channel.h"
#include "state/checkpointer.h"

namespace millrace {

/// One instance of a unit. This is the edge at which the user's exceptions are caught: a callback that throws fails the
/// worker, and after that no callback runs but `close`. Except where noted, only the chain's thread may use it.
class Task {
 public:
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  /// Creates the channels of the outgoing edges. `chainTasks` are the tasks on this thread.
  void wire(const std::vector<std::unique_ptr<Task>>& chainTasks);

  void construct();
  /// Restores the task if there is a checkpoint, and starts it.
  void start();
  void setActive(bool isActive);
  void tick();
  void setTaps(const Orders& orders);
  /// Between callbacks: runs `end` and passes the end on, if either is due.
  void settle();

  /// The two steps of a checkpoint, before the barrier is sent and after.
  virtual void prepare(std::uint64_t checkpoint) = 0;
  virtual TaskCapture capture();
  /// Calls `close` and destroys the unit, unless that has happened.
  void shutDown();

  /// Does nothing unless that is later than the task's.
  virtual void advanceWatermark(std::int64_t watermark);

  bool hasEnded() const { return ended_; }
  bool isSending() const { return !sendingIsOver_; }
  const pb::UnitPlan& plan() const { return plan_; }
  Duration tickPeriod() const;

  /// For a test: the unit, if it is still there, and a callback on its behalf.
  IUnit* unit() const { return unit_.get(); }
  void runInCallback(const std::function<void(StreamChannel&)>& action);

  // For any thread.
  TaskId id() const { return id_; }
  const Context& context() const { return context_; }
  std::uint64_t emitted() const { return channel_.emitted(); }
  pb::UnitCounters counters() const;
  void describeKeys(pb::TaskCounters& counters) const { keys_.describe(counters); }
  /// Grows as long as callbacks return.
  std::uint64_t callbacks() const { return metrics_.executed.get() + otherCallbacks_.get(); }

 protected:
  Task(ChainCommons& chain, TaskId id);

  /// Within the unit's declarations: may add to `state`.
  virtual void bind(IUnit& unit, StateDeclarer& state) = 0;
  virtual void beforeStart() {}
  virtual void afterStart() = 0;
  virtual void beforeEnd() {}
  virtual bool isReadyToEnd() const = 0;

  template <class Callback>
  void call(const char* name, Callback callback) {
    if (!environment_.isCancelled()) callEvenIfCancelled(name, callback);
  }
  void endSending();

  ChainCommons& chain_;
  Environment& environment_;
  const Layout& layout_;
  const TaskId id_;
  const pb::UnitPlan& plan_;
  const Config config_;
  /// Empty in an attempt that starts from nothing.
  const Inheritance inheritance_;
  const pb::TaskSnapshot& restored_;
  TaskMetrics metrics_;
  Counter otherCallbacks_;
  KeySampler keys_;
  LateKeeper late_;
  Context context_;
  Activity activity_;
  Tracker tracker_;
  TaskChannel channel_;
  std::optional<TaskState> state_;
  /// `emitEnd` was called, or an input was cut short.
  bool sendingIsOver_ = false;

 private:
  template <class Callback>
  void callEvenIfCancelled(const char* name, Callback callback) {
    Activity* const caller = chain_.current.load(std::memory_order_relaxed);
    activity_.callback = name;
    chain_.current.store(&activity_, std::memory_order_relaxed);
    try {
      callback();
    } catch (...) {
      reportException();
    }
    activity_.tuple = nullptr;
    chain_.current.store(caller, std::memory_order_relaxed);
  }
  void reportException();
  void addObservers(OutStream& stream);
  void restore();
  /// A transactional output stays for its commits.
  bool isClosable() const { return ended_ && !plan_.is_transactional(); }
  void finishLine();

  std::vector<OutputTask*> fusedConsumers_;
  std::unique_ptr<IUnit> unit_;
  std::vector<StateCapture> lastStates_;
  bool isActive_ = false;
  bool endSent_ = false;
  bool ended_ = false;
};

}  // namespace millrace
