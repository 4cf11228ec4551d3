#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "runtime/aligner.h"
#include "runtime/credit_ledger.h"
#include "runtime/task.h"

namespace millrace {

/// A thread, and the tasks that run on it: a head, which is an input or has an inbox, and those fused behind it.
class Chain {
 public:
  struct Progress {
    pb::WorkerReport::Stage stage = pb::WorkerReport::LAUNCHING;
    std::optional<std::string> discovery;
    std::uint64_t committed = 0;
    bool cutShort = false;
    bool threadEnded = false;
  };

  /// `senders`, sorted, are the tasks that feed the head.
  Chain(Environment& environment, const std::vector<TaskId>& tasks, std::vector<TaskId> senders);

  /// Call once every chain of the worker exists.
  void launch();
  /// Waits for the thread, so post an order that ends it first.
  void join();

  // For any thread.
  Inbox& inbox() { return commons_.inbox; }
  Outbox& outbox() { return commons_.outbox; }
  const std::deque<Task>& tasks() const { return tasks_; }
  Progress progress() const;

  /// The task that has been in one callback for seconds, if any. For one thread, which calls it now and then.
  std::optional<std::string> stalledTask(Time now);

 private:
  Task& head() { return tasks_.front(); }
  template <class Change>
  void advance(Change change);

  void run();
  void begin();
  void obeyOrders();
  bool mayProduce();
  bool isCheckpointDue();
  void produce();
  void consume();
  void execute(const Batch& batch);
  void settle();
  void checkpoint(std::uint64_t id);
  void renewQuota();

  ChainCommons commons_;
  std::deque<Task> tasks_;
  Aligner aligner_;
  CreditLedger ledger_;
  Orders orders_;
  std::uint64_t lastCheckpoint_;
  /// In a crash test, an input takes a checkpoint exactly when it has emitted this many tuples.
  std::optional<std::uint64_t> quotaEnd_;
  std::optional<Time> idleSince_;

  mutable std::mutex mutex_;
  Progress progress_;

  std::uint64_t callbacksSeen_ = 0;
  Time lastMovement_ = Clock::now();

  std::thread thread_;
};

}  // namespace millrace
