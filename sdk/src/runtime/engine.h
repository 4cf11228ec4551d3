#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/descriptor.h"
#include "runtime/environment.h"
#include "runtime/flusher.h"
#include "runtime/inbox.h"

namespace millrace {

class Chain;

/// Runs one worker's tasks for one attempt. It is steered by directives and observed through reports, the same way
/// whether the life cycle is in this process or at the master.
class Engine final : public Exchange {
 public:
  /// `remote` reaches the tasks of other workers, and is null if there are none. `wakeup` is signalled whenever the
  /// report has news.
  Engine(EngineSetup setup, Exchange* remote, const Wakeup& wakeup);
  /// Cancels, and waits for every callback to return.
  ~Engine();

  // For the owner's thread.
  void apply(const pb::Directive& directive);
  pb::WorkerReport report();
  /// Cancels the tasks, and returns whether all have left their callbacks and closed within `patience`.
  bool stop(Duration patience);

  /// For a test, which takes the chains' steps itself.
  const std::vector<std::unique_ptr<Chain>>& chains() const { return chains_; }

  // For any thread.
  void fail(pb::Failure failure);
  void send(TaskId receiver, Batch batch) override;
  void grant(TaskId sender, TaskId receiver, std::uint64_t limit) override;
  void acknowledge(TaskId input, std::string_view acks) override;
  void tellTime(TaskId task, TimeNews news) override;

 private:
  void createChains();
  template <class Change>
  void changeOrders(Change change);
  void mute();
  void cancel();

  Exchange* remote_;
  const Wakeup& wakeup_;
  std::unique_ptr<Flushers> flushers_;
  Trail trail_;
  /// Stops before anything that its listener uses.
  std::unique_ptr<Checkpointer> checkpointer_;
  Environment environment_;
  std::vector<std::unique_ptr<Chain>> chains_;
  /// Null for another worker's task.
  std::vector<Chain*> chainOfTask_;
  std::uint64_t published_ = 0;
  Time nextTapRound_;

  std::mutex mutex_;
  Orders orders_;
  std::optional<pb::Failure> failure_;
};

}  // namespace millrace
