#pragma once

#include <millrace/transactional_output.h>
#include <millrace/unit.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "runtime/activity.h"
#include "runtime/batch_reader.h"
#include "runtime/environment.h"
#include "runtime/inbox.h"
#include "runtime/out_stream.h"
#include "runtime/outbox.h"
#include "state/checkpointer.h"

namespace millrace {

/// What the tasks of one chain share.
struct ChainCommons {
  explicit ChainCommons(Environment& shared);

  Environment& environment;
  Inbox inbox;
  Outbox outbox;
  CurrentActivity current{nullptr};
  Trail::Walker trail;
  /// When to ask the input at the head for tuples again.
  std::optional<Time> idleUntil;
  /// Some task's `settle` has work to do.
  bool unsettled = false;
};

/// One instance of a unit. This is the edge at which the user's exceptions are caught: a callback that throws fails the
/// worker, and after that no callback runs but `close`. Except where noted, only the chain's thread may use it.
class Task final : public TaskContext, public StreamChannel {
 public:
  /// `senders` is the number of tasks that feed this one.
  Task(ChainCommons& chain, TaskId id, std::size_t senders);

  /// Creates the channels of the outgoing edges. `chainTasks` are the tasks on this thread.
  void wire(std::deque<Task>& chainTasks);

  void construct();
  /// Runs `discover` or `checkUnchanged` if the briefing asks for it, and returns the result of the first.
  std::optional<std::string> discover();
  /// Restores the task if there is a checkpoint, and starts it.
  void start();

  /// Calls `nextTuple` until it emits nothing, `emitted()` reaches `limit`, or the chain has something else to do.
  /// Returns whether it ever emitted.
  bool produce(std::uint64_t limit);
  void executeBatch(std::string_view records);
  void executeFused(const Tuple& tuple) {
    call("execute", [&] {
      if (isScreening()) [[unlikely]] {
        return executeScreened(tuple);
      }
      executeNow(tuple);
    });
  }

  void onSenderEnded();
  /// Ends an input that did not end by itself. Returns false if it already had.
  bool cutShort();
  /// Between callbacks: runs `end` and passes the end on, if either is due.
  void settle();

  void prepare(std::uint64_t checkpoint);
  TaskCapture capture();
  void commitUpTo(std::uint64_t checkpoint);
  void complete();
  /// Calls `close` and destroys the unit, unless that has happened.
  void shutDown();

  bool isInput() const { return plan_.is_input(); }
  bool hasEnded() const { return ended_; }

  // For any thread.
  TaskId id() const { return id_; }
  std::uint64_t emitted() const;
  std::uint64_t executed() const { return restored_.executed() + executed_.get(); }
  /// Grows as long as callbacks return.
  std::uint64_t callbacks() const { return executed() + otherCallbacks_.get(); }

  const std::string& unitName() const override { return activity_.unit; }
  const std::string& taskName() const override { return activity_.task; }
  int taskIndex() const override { return static_cast<int>(layout_.indexOf(id_)); }
  int taskCount() const override { return static_cast<int>(plan_.tasks()); }
  const std::string& runId() const override { return environment_.setup.briefing.lineage(); }
  std::uint32_t attempt() const override { return environment_.setup.id.attempt(); }
  bool isRestored() const override { return !restored_.unit().empty(); }
  const std::string& discovered() const override { return environment_.discoveries[layout_.unitOf(id_)]; }
  std::string resourcePath(std::string_view name) const override;
  bool sleepFor(std::chrono::nanoseconds duration) override;
  void idleFor(std::chrono::nanoseconds duration) override;
  std::ostream& output() override { return standardOutput_; }

  Stream& stream(std::string_view name) override;
  void emitEnd() override;

 private:
  struct Prepared {
    std::uint64_t checkpoint;
    std::string handle;
  };

  void connect(const std::type_info* unitClass, std::string_view unit, std::string_view stream) override;

  template <class Callback>
  void call(const char* name, Callback callback) {
    if (!environment_.isCancelled()) callEvenIfCancelled(name, callback);
  }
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
  [[gnu::always_inline]] void executeNow(const Tuple& tuple) {
    activity_.tuple = &tuple;
    executed_.add(1);
    output_->execute(tuple);
  }
  bool isScreening() const { return !poison_.empty() || environment_.trail.isOn(); }
  void executeScreened(const Tuple& tuple);
  void restore();
  void reportException();
  void closeStreams(const char* when);
  void finishLine();

  ChainCommons& chain_;
  Environment& environment_;
  const Layout& layout_;
  const TaskId id_;
  const pb::UnitPlan& plan_;
  const Config config_;
  /// Empty in an attempt that starts from nothing.
  const pb::TaskSnapshot restored_;
  /// Errors by tuple digest.
  std::map<std::string, std::string> poison_;
  Activity activity_;

  std::ostream standardOutput_;

  BatchReader reader_;
  std::deque<OutStream> streams_;
  std::vector<Task*> fusedConsumers_;

  std::unique_ptr<IUnit> unit_;
  std::optional<TaskState> state_;
  IInput* input_ = nullptr;
  IOutput* output_ = nullptr;
  ITransactionalOutput* transactional_ = nullptr;
  std::deque<Prepared> prepared_;

  std::size_t openSenders_;
  /// `emitEnd` was called, or an input was cut short.
  bool sendingIsOver_ = false;
  bool endSent_ = false;
  bool ended_ = false;

  detail::Counter executed_;
  detail::Counter otherCallbacks_;
};

}  // namespace millrace
