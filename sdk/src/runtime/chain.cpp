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
  const Layout& layout = environment.layout();
  for (const TaskId id : tasks) {
    if (layout.unit(layout.unitOf(id)).is_input()) {
      tasks_.emplace_back(input_ = new InputTask(commons_, id));
    } else {
      const UnitId source = layout.edge(layout.edgesInto(layout.unitOf(id)).front()).from_unit();
      const std::vector<TaskId> feeding =
          tasks_.empty() ? aligner_.senders() : std::vector{layout.taskId(source, layout.indexOf(id))};
      tasks_.emplace_back(outputs_.emplace_back(new OutputTask(commons_, id, feeding)));
    }
  }
  for (const auto& task : tasks_) task->wire(tasks_);
  // A task with ticks waits for credit between its callbacks, where a tick can reach it.
  const auto credit = tasks_.front()->tickPeriod() > 0s ? Outbox::Credit::Overdrawable : Outbox::Credit::Strict;
  commons_.outbox.open(environment.setup.manual != nullptr ? Outbox::Credit::Unlimited : credit);
  clock_.emplace(commons_, *tasks_.front(), outputs_, aligner_.senders().size());
}

void Chain::launch() {
  const std::string& name = tasks_.front()->context().taskName();
  try {
    thread_ = std::thread([this, &name] {
      ::pthread_setname_np(::pthread_self(), name.substr(0, 15).c_str());
      const SignalStack signalStack;
      for (runUntilIdle(); phase_ != Phase::Over; runUntilIdle()) wait();
    });
  } catch (const std::system_error& error) {
    commons_.environment.fail(
        makeFailure(pb::Failure::LOSS, fmt::format("cannot start a thread for task {}: {}", name, error.what())));
    advance([](Progress& progress) { progress.isOver = true; });
  }
}

void Chain::join() {
  if (thread_.joinable()) thread_.join();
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
    progress_.isOver |= ignored.isOver;
  }
  commons_.environment.notify();
}

bool Chain::runUntilIdle() {
  const ActivityBinding binding(commons_.current);
  const std::uint64_t mostSteps = commons_.environment.setup.manual != nullptr ? 16 : UINT64_MAX;
  std::uint64_t steps = 0;
  try {
    do {
      while (steps < mostSteps && step()) ++steps;
      if (phase_ != Phase::Running) break;
      for (OutputTask* output : outputs_) output->idle();
    } while (commons_.unsettled && steps < mostSteps);
    commons_.outbox.flushWhenDry();
    commons_.acks.flush();
  } catch (const std::exception& error) {
    commons_.environment.fail(makeFailure(
        pb::Failure::LOSS,
        fmt::format("the engine failed in task {}: {}", tasks_.front()->context().taskName(), error.what())));
    close();
  }
  return steps > 0;
}

bool Chain::step() {
  if (phase_ == Phase::Over) return false;
  if (commons_.environment.isCancelled() || orders_.conclude) {
    close();
  } else if (phase_ == Phase::New) {
    construct();
  } else if (phase_ == Phase::AwaitingStart) {
    if (!commons_.inbox.orders().start) return false;
    start();
  } else {
    return work();
  }
  return true;
}

bool Chain::work() {
  commons_.mustYield = false;
  if (commons_.unsettled) {
    settle();
    return true;
  }
  bool worked = commons_.inbox.takeNews(acks_, times_);
  if (worked) obeyOrders();
  if (input_ != nullptr) worked |= serveInput();
  // Tuples get their turn after each tick, however long that took.
  worked |= tickIfDue();
  worked |= serveClocks();
  if (!commons_.unsettled && !orders_.conclude && !commons_.outbox.isOverdrawn()) {
    commons_.yieldAt = earlier(nextTick_, input_ != nullptr ? input_->nextDeadline() : std::nullopt);
    worked |= input_ != nullptr ? produce() : consume();
  }
  commons_.acks.flush();
  return worked || commons_.unsettled;
}

std::optional<Time> Chain::nextDeadline() const {
  if (phase_ != Phase::Running) return std::nullopt;
  std::optional<Time> next = earlier(nextTick_, clock_->nextDeadline());
  for (const OutputTask* output : outputs_) next = earlier(next, output->nextProcessingTimer());
  if (input_ == nullptr) return earlier(next, commons_.idleUntil);
  return earlier(earlier(next, input_->nextDeadline()), mayProduce() ? commons_.idleUntil : std::nullopt);
}

bool Chain::serveClocks() {
  for (const TimeNews& news : times_) clock_->onNews(news);
  times_.clear();

  if (commons_.unsettled) return false;
  bool worked = clock_->serve(input_ != nullptr && mayProduce());
  for (OutputTask* output : outputs_) worked |= output->runProcessingTimers();
  return worked;
}

void Chain::wait() {
  if (phase_ == Phase::AwaitingStart) return commons_.inbox.waitForStart();
  // Orders do not end this wait, so it is short.
  if (commons_.outbox.isOverdrawn())
    return commons_.outbox.awaitRepayment(std::min(nextTick_.value_or(Time::max()), now() + 10ms));
  const bool isHeldBack = input_ != nullptr && !input_->hasEnded() && (!input_->isReady() || clock_->holdsInput());
  commons_.time.enter(isHeldBack ? TimeSplit::kBlocked : TimeSplit::kIdle);
  const bool watches = (input_ == nullptr || mayProduce()) && commons_.idleUntil;
  if (commons_.inbox.wait(nextDeadline(), watches ? commons_.idleDescriptor : -1) && input_ != nullptr)
    commons_.idleUntil.reset();
  commons_.time.enter(TimeSplit::kBusy);
}

void Chain::construct() {
  for (const auto& task : tasks_) task->construct();
  std::optional<std::string> discovery = input_ != nullptr ? input_->discover() : std::nullopt;
  phase_ = Phase::AwaitingStart;
  advance([&](Progress& progress) {
    progress.stage = pb::WorkerReport::READY;
    progress.discovery = std::move(discovery);
  });
}

void Chain::start() {
  commons_.time.enter(TimeSplit::kBusy);
  // Consumers first, since `start` may emit.
  for (const auto& task : std::views::reverse(tasks_)) task->start();
  if (const Duration period = tasks_.front()->tickPeriod(); period > 0s) nextTick_ = now() + period;
  clock_->start();
  renewQuota();
  phase_ = Phase::Running;
  obeyOrders();
  advance([](Progress& progress) {
    progress.stage = pb::WorkerReport::RUNNING;
    progress.discovery.reset();
  });
}

void Chain::close() {
  for (OutputTask* output : outputs_) {
    if (orders_.complete) output->complete();
  }
  for (const auto& task : tasks_) task->shutDown();
  phase_ = Phase::Over;
  commons_.time.enter(TimeSplit::kNotRunning);
  advance([](Progress& progress) {
    progress.stage = pb::WorkerReport::CLOSED;
    progress.isOver = true;
  });
}

void Chain::obeyOrders() {
  const Orders before = std::exchange(orders_, commons_.inbox.orders());
  if (orders_ == before) return;
  if (orders_.tapRound != before.tapRound) {
    for (const auto& task : tasks_) task->setTaps(orders_);
  }
  for (OutputTask* output : outputs_) output->commitUpTo(orders_.published);
  for (const auto& task : std::views::reverse(tasks_)) task->setActive(!orders_.pause);
  if (input_ != nullptr) input_->onCommitted(orders_.committed);
  if (input_ != nullptr && orders_.published > before.published) input_->onPublished(orders_.published);
  const bool cutsShort = orders_.drain && input_ != nullptr && input_->cutShort();
  if (!cutsShort && orders_.published == before.published && orders_.pause == before.pause) return;
  advance([&](Progress& progress) {
    progress.committed = orders_.published;
    progress.paused = orders_.pause;
    progress.cutShort |= cutsShort;
  });
}

bool Chain::tickIfDue() {
  if (!nextTick_ || now() < *nextTick_) return false;
  Task& head = *tasks_.front();
  const Duration period = head.tickPeriod();
  if (period == 0s) {
    nextTick_.reset();
    return false;
  }
  head.tick();
  *nextTick_ += period * (1 + (now() - *nextTick_) / period);
  return true;
}

bool Chain::serveInput() {
  const bool answered = input_->answerMessages(acks_);
  acks_.clear();
  // An answer may be what it was waiting for.
  if (answered && std::exchange(isBackingOff_, false)) commons_.idleUntil.reset();
  submitCheckpoint();
  // An input that has long had nothing to emit may be waiting for its acks.
  constexpr Duration kDry = 50ms;
  if (input_->needsCheckpoint(idleSince_ && now() - *idleSince_ > kDry) &&
      std::exchange(wantedCheckpoint_, lastCheckpoint_ + 1) != lastCheckpoint_ + 1) {
    advance([&](Progress& progress) { progress.wantedCheckpoint = wantedCheckpoint_; });
  }
  return answered;
}

bool Chain::mayProduce() const {
  const bool hasQuota = quotaEnd_ ? input_->emitted() < *quotaEnd_ : !isCheckpointPending();
  return input_->isReady() && !orders_.hold && !orders_.pause && hasQuota && !clock_->holdsInput();
}

bool Chain::produce() {
  if (!mayProduce()) {
    if (!isCheckpointPending()) return false;
    checkpoint(orders_.trigger);
    return true;
  }
  if (commons_.idleUntil && now() < *commons_.idleUntil) return false;
  commons_.idleUntil.reset();
  commons_.idleDescriptor = -1;
  isBackingOff_ = false;
  if (commons_.environment.setup.manual != nullptr) {
    if (!std::exchange(allowsOneCall_, false)) return false;
    input_->produce(0);
    return true;
  }
  // An input that skips records is not idle, so it is asked a few times before it is left alone.
  constexpr int kTries = 16;
  for (int tries = 0; tries < kTries; ++tries) {
    if (input_->produce(std::min(quotaEnd_.value_or(UINT64_MAX), input_->emitted() + clock_->stride()))) {
      idleSince_.reset();
      return true;
    }
    if (!idleSince_) idleSince_ = now();
    if (commons_.shouldYield()) return true;
  }
  // Each wake-up sends a batch on each channel, so the shortest wait bounds what a steady trickle costs.
  commons_.idleUntil = now() + std::clamp<Duration>((now() - *idleSince_) / 10, 270us, 10ms);
  isBackingOff_ = true;
  return false;
}

bool Chain::consume() {
  OutputTask& head = *outputs_.front();
  if (!inHand_) {
    std::optional<Batch> batch = aligner_.takeReleased();
    if (!batch) batch = commons_.inbox.tryPop();
    if (!batch) return false;
    batch = aligner_.admit(std::move(*batch));
    if (batch && batch->kind == Batch::Kind::End) {
      head.onSenderEnded(batch->sender);
      clock_->onEnd(aligner_.channelOf(batch->sender));
    }
    if (batch && batch->kind == Batch::Kind::Watermark) clock_->onMark(aligner_.channelOf(batch->sender), *batch);
    if (batch && batch->kind == Batch::Kind::Barrier) checkpoint(batch->checkpoint);
    if (!batch || batch->kind != Batch::Kind::Tuples) return true;
    const std::string_view records = batch->records;
    inHand_.emplace(std::move(*batch), records);
  }
  const Batch& batch = inHand_->batch;
  const Time began = Clock::now();
  inHand_->rest = head.executeBatch(batch.sender, inHand_->rest);
  inHand_->busy += Clock::now() - began;
  if (!inHand_->rest.empty()) return true;
  const std::size_t channel = aligner_.channelOf(batch.sender);
  if (batch.roundTrip > 0s) ledger_.noteDelivery(channel, batch.records.size(), batch.roundTrip, began);
  const auto limit = ledger_.consume(channel, batch.records.size(), inHand_->busy, batch.starved);
  if (limit) commons_.environment.exchange.grant(batch.sender, head.id(), *limit);
  inHand_.reset();
  return true;
}

void Chain::settle() {
  // Tasks come after those that feed them, so one pass carries the end through.
  for (const auto& task : tasks_) task->settle();
  commons_.unsettled = false;
  if (!std::ranges::all_of(tasks_, &Task::hasEnded)) return;
  nextTick_.reset();
  advance([](Progress& progress) { progress.stage = pb::WorkerReport::ENDED; });
}

void Chain::checkpoint(std::uint64_t id) {
  const Time began = Clock::now();
  lastCheckpoint_ = id;
  clock_->serve(false, true);
  for (const auto& task : tasks_) task->prepare(id);
  // The barrier leaves first, so that the tasks downstream need not wait for this one's copying.
  commons_.outbox.sendBarrier(id);
  std::vector<TaskCapture> captures;
  captures.reserve(tasks_.size());
  for (const auto& task : tasks_) captures.push_back(task->capture());
  renewQuota();
  pb::Checkpoint share;
  share.set_id(id);
  share.set_all_ended(std::ranges::all_of(tasks_, &Task::hasEnded));
  share.set_at_rest(input_ == nullptr || input_->hasEnded() || orders_.hold);
  share.set_pause_micros(static_cast<std::uint64_t>((Clock::now() - began) / 1us));
  captured_ = {std::move(share), std::move(captures)};
  submitCheckpoint();
}

void Chain::submitCheckpoint() {
  if (!captured_ || commons_.environment.isCancelled() ||
      (input_ != nullptr && !input_->completeCapture(captured_->tasks.front())))
    return;
  commons_.environment.checkpointer.submit(std::move(captured_->share), std::move(captured_->tasks));
  captured_.reset();
}

void Chain::renewQuota() {
  const Environment& environment = commons_.environment;
  const auto& quotas = environment.setup.crashTestQuotas;
  const std::uint64_t quota = quotas && input_ != nullptr ? quotas->at(environment.layout().unitOf(input_->id())) : 0;
  // Uneven steps, so that the checkpoints cannot all fall where a unit's own cycle begins.
  if (quota > 0) quotaEnd_ = input_->emitted() + 1 + quota / 2 + detail::hashWord(lastCheckpoint_) % quota;
}

std::optional<std::string> Chain::stalledTask(Time now) {
  constexpr Duration kLongCallback = 5s;
  std::uint64_t callbacks = 0;
  for (const auto& task : tasks_) callbacks += task->callbacks();
  const Activity* activity = commons_.current.load(std::memory_order_relaxed);
  if (std::exchange(callbacksSeen_, callbacks) != callbacks || activity == nullptr ||
      time().state() == TimeSplit::kBlocked) {
    lastMovement_ = now;
  }
  if (activity == nullptr || now - lastMovement_ < kLongCallback) return std::nullopt;
  return activity->task;
}

}  // namespace millrace
