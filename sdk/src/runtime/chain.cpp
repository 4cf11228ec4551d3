#include "runtime/chain.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <ranges>

#include "control/failure.h"
#include "runtime/crash_reporter.h"
#include "topology/guarantee.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {
namespace {

std::uint64_t queueBytes(const Layout& layout, TaskId task) {
  const Config config = configOf(layout.plan(), layout.unit(layout.unitOf(task)));
  return static_cast<std::uint64_t>(settings::kQueueBytes.in(config));
}

}  // namespace

Chain::Chain(Environment& environment, const std::vector<TaskId>& tasks, std::vector<TaskId> senders)
    : commons_(environment),
      aligner_(std::move(senders), rewindsInputs(environment.layout().plan())),
      ledger_(aligner_.senders().size(), queueBytes(environment.layout(), tasks.front())),
      lastCheckpoint_(environment.setup.briefing.restore().id()) {
  for (const TaskId task : tasks) tasks_.emplace_back(commons_, task, tasks_.empty() ? aligner_.senders().size() : 1);
  for (Task& task : tasks_) task.wire(tasks_);
  commons_.outbox.open();
}

void Chain::join() {
  if (thread_.joinable()) thread_.join();
}

void Chain::launch() {
  try {
    thread_ = std::thread([this] { run(); });
  } catch (const std::system_error& error) {
    commons_.environment.fail(makeFailure(
        pb::Failure::LOSS, fmt::format("cannot start a thread for task {}: {}", head().taskName(), error.what())));
    advance([](Progress& progress) { progress.threadEnded = true; });
  }
}

Chain::Progress Chain::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

template <class Change>
void Chain::advance(Change change) {
  {
    const std::lock_guard lock(mutex_);
    // After a failure, callbacks are skipped, so what looks like progress is none.
    Progress ignored;
    change(commons_.environment.isCancelled() ? ignored : progress_);
    progress_.threadEnded |= ignored.threadEnded;
  }
  commons_.environment.notify();
}

void Chain::run() {
  ::pthread_setname_np(::pthread_self(), head().taskName().substr(0, 15).c_str());
  const SignalStack signalStack;
  const ActivityBinding binding(commons_.current);
  try {
    begin();
    while (!commons_.environment.isCancelled() && !orders_.conclude) {
      if (commons_.unsettled) {
        settle();
      } else if (commons_.inbox.hasNewOrders()) {
        obeyOrders();
      } else if (isCheckpointDue()) {
        checkpoint(orders_.trigger);
      } else if (mayProduce()) {
        produce();
      } else {
        consume();
      }
    }
  } catch (const std::exception& error) {
    commons_.environment.fail(makeFailure(
        pb::Failure::LOSS, fmt::format("the engine failed in task {}: {}", head().taskName(), error.what())));
  }
  for (Task& task : tasks_) {
    if (orders_.complete) task.complete();
    task.shutDown();
  }
  advance([](Progress& progress) {
    progress.stage = pb::WorkerReport::CLOSED;
    progress.threadEnded = true;
  });
}

void Chain::begin() {
  for (Task& task : tasks_) task.construct();
  std::optional<std::string> discovery = head().discover();
  advance([&](Progress& progress) {
    progress.stage = pb::WorkerReport::READY;
    progress.discovery = std::move(discovery);
  });
  commons_.inbox.waitForStart();
  // Consumers first, since `start` may emit.
  for (Task& task : std::views::reverse(tasks_)) task.start();
  renewQuota();
  advance([](Progress& progress) {
    progress.stage = pb::WorkerReport::RUNNING;
    progress.discovery.reset();
  });
}

void Chain::obeyOrders() {
  const Orders before = std::exchange(orders_, commons_.inbox.takeOrders());
  if (orders_.published > before.published) {
    for (Task& task : tasks_) task.commitUpTo(orders_.published);
    advance([&](Progress& progress) { progress.committed = orders_.published; });
  }
  if (orders_.drain && head().isInput() && head().cutShort())
    advance([](Progress& progress) { progress.cutShort = true; });
}

bool Chain::mayProduce() {
  return head().isInput() && !head().hasEnded() && !orders_.hold && head().emitted() < quotaEnd_.value_or(UINT64_MAX);
}

bool Chain::isCheckpointDue() {
  return head().isInput() && orders_.trigger > lastCheckpoint_ && !(quotaEnd_ && mayProduce());
}

void Chain::renewQuota() {
  const Environment& environment = commons_.environment;
  const auto& quotas = environment.setup.crashTestQuotas;
  const std::uint64_t quota = quotas ? quotas->at(environment.layout().unitOf(head().id())) : 0;
  if (quota > 0) quotaEnd_ = head().emitted() + quota;
}

void Chain::produce() {
  if (commons_.idleUntil && Clock::now() < *commons_.idleUntil) {
    commons_.outbox.flush();
    return commons_.inbox.wait(commons_.idleUntil);
  }
  commons_.idleUntil.reset();
  // An input that skips records is not idle, so it is asked a few times before it is left alone.
  constexpr int kTries = 16;
  for (int tries = 0; tries < kTries; ++tries) {
    if (head().produce(quotaEnd_.value_or(UINT64_MAX))) return idleSince_.reset();
    if (commons_.idleUntil || commons_.unsettled || commons_.inbox.hasNewOrders()) return;
  }
  const Time now = Clock::now();
  if (!idleSince_) idleSince_ = now;
  commons_.idleUntil = now + std::clamp<Duration>((now - *idleSince_) / 10, 20us, 10ms);
}

void Chain::consume() {
  std::optional<Batch> batch = aligner_.takeReleased();
  if (!batch) batch = commons_.inbox.tryPop();
  if (!batch) {
    commons_.outbox.flush();
    commons_.inbox.wait();
  } else if (const std::optional<Batch> admitted = aligner_.admit(std::move(*batch))) {
    execute(*admitted);
  }
}

void Chain::execute(const Batch& batch) {
  if (batch.kind == Batch::Kind::End) return head().onSenderEnded();
  if (batch.kind == Batch::Kind::Barrier) return checkpoint(batch.checkpoint);
  const Time began = Clock::now();
  head().executeBatch(batch.records);
  const std::optional<std::uint64_t> limit =
      ledger_.consume(aligner_.channelOf(batch.sender), batch.records.size(), Clock::now() - began, batch.starved);
  if (limit) commons_.environment.exchange.grant(batch.sender, head().id(), *limit);
}

void Chain::settle() {
  // Tasks come after those that feed them, so one pass carries the end through.
  for (Task& task : tasks_) task.settle();
  commons_.unsettled = false;
  if (!std::ranges::all_of(tasks_, &Task::hasEnded)) return;
  advance([](Progress& progress) { progress.stage = pb::WorkerReport::ENDED; });
}

void Chain::checkpoint(std::uint64_t id) {
  const Time began = Clock::now();
  lastCheckpoint_ = id;
  for (Task& task : tasks_) task.prepare(id);
  // The barrier leaves first, so that the tasks downstream need not wait for this one's copying.
  commons_.outbox.sendBarrier(id);
  std::vector<TaskCapture> captures;
  for (Task& task : tasks_) captures.push_back(task.capture());
  renewQuota();
  pb::Checkpoint share;
  share.set_id(id);
  share.set_all_ended(std::ranges::all_of(tasks_, &Task::hasEnded));
  share.set_at_rest(!head().isInput() || head().hasEnded() || orders_.hold);
  share.set_pause_micros(static_cast<std::uint64_t>((Clock::now() - began) / 1us));
  if (!commons_.environment.isCancelled())
    commons_.environment.checkpointer.submit(std::move(share), std::move(captures));
}

std::optional<std::string> Chain::stalledTask(Time now) {
  constexpr Duration kLongCallback = 5s;
  std::uint64_t callbacks = 0;
  for (const Task& task : tasks_) callbacks += task.callbacks();
  const Activity* activity = commons_.current.load(std::memory_order_relaxed);
  if (std::exchange(callbacksSeen_, callbacks) != callbacks || activity == nullptr || outbox().isWaitingForCredit()) {
    lastMovement_ = now;
  }
  if (now - lastMovement_ < kLongCallback) return std::nullopt;
  return activity->task;
}

}  // namespace millrace
