#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "runtime/aligner.h"
#include "runtime/chain_clock.h"
#include "runtime/credit_ledger.h"
#include "runtime/input_task.h"
#include "runtime/output_task.h"

namespace millrace {

/// The tasks that share a thread: a head, which is an input or has an inbox, and those fused behind it. All that they
/// do is a series of steps, which a thread of the chain's own takes, or else a test's.
class Chain {
 public:
  struct Progress {
    pb::WorkerReport::Stage stage = pb::WorkerReport::LAUNCHING;
    std::optional<std::string> discovery;
    std::uint64_t committed = 0;
    std::uint64_t wantedCheckpoint = 0;
    bool cutShort = false;
    bool paused = false;
    bool isOver = false;
  };

  /// `senders`, sorted, are the tasks that feed the head.
  Chain(Environment& environment, const std::vector<TaskId>& tasks, std::vector<TaskId> senders);

  /// Call once every chain of the worker exists.
  void launch();
  /// Waits for the thread, so post an order that ends it first.
  void join();

  // For a test, in place of `launch`.
  /// Takes steps until there are none to take now, or for a test a good many, and returns whether there were any.
  bool runUntilIdle();
  /// Lets the input's next step be one call of `nextTuple`.
  void allowOneCall(bool allows) { allowsOneCall_ = allows; }
  std::optional<Time> idleUntil() const { return commons_.idleUntil; }
  /// When there is next a step to take without an event.
  std::optional<Time> nextDeadline() const;

  // For any thread.
  Inbox& inbox() { return commons_.inbox; }
  Outbox& outbox() { return commons_.outbox; }
  const TimeSplit& time() const { return commons_.time; }
  const std::vector<std::unique_ptr<Task>>& tasks() const { return tasks_; }
  Progress progress() const;

  /// The task that has been in one callback for seconds, if any. For one thread, which calls it now and then.
  std::optional<std::string> stalledTask(Time now);

 private:
  enum class Phase { New, AwaitingStart, Running, Over };

  /// A batch that is executed in parts, between other callbacks.
  struct BatchInHand {
    Batch batch;
    std::string_view rest;
    Duration busy{};
  };

  /// A checkpoint that waits for the input's messages.
  struct Captured {
    pb::Checkpoint share;
    std::vector<TaskCapture> tasks;
  };

  template <class Change>
  void advance(Change change);
  Time now() const { return commons_.environment.now(); }

  /// Returns false if there is nothing to do now.
  bool step();
  bool work();
  void wait();
  void construct();
  void start();
  void close();

  void obeyOrders();
  bool tickIfDue();
  bool serveInput();
  bool isCheckpointPending() const { return orders_.trigger > lastCheckpoint_; }
  bool mayProduce() const;
  bool serveClocks();
  bool produce();
  bool consume();
  void settle();
  void checkpoint(std::uint64_t id);
  void submitCheckpoint();
  void renewQuota();

  ChainCommons commons_;
  std::vector<std::unique_ptr<Task>> tasks_;
  /// The head, if it is an input.
  InputTask* input_ = nullptr;
  std::vector<OutputTask*> outputs_;
  Aligner aligner_;
  CreditLedger ledger_;
  std::optional<ChainClock> clock_;

  Phase phase_ = Phase::New;
  Orders orders_;
  std::optional<BatchInHand> inHand_;
  std::optional<Captured> captured_;
  std::string acks_;
  std::vector<TimeNews> times_;
  std::optional<Time> nextTick_;
  std::optional<Time> idleSince_;
  /// `idleUntil` is the engine's choice, not the input's.
  bool isBackingOff_ = false;
  std::uint64_t lastCheckpoint_;
  std::uint64_t wantedCheckpoint_ = 0;
  /// In a crash test, an input takes a checkpoint exactly when it has emitted this many tuples.
  std::optional<std::uint64_t> quotaEnd_;
  bool allowsOneCall_ = false;

  mutable std::mutex mutex_;
  Progress progress_;

  std::uint64_t callbacksSeen_ = 0;
  Time lastMovement_ = Clock::now();

  std::thread thread_;
};

}  // namespace millrace
