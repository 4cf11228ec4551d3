#include "runtime/engine.h"

#include <algorithm>
#include <array>
#include <map>

#include "cache/public_cache.h"
#include "metrics/totals.h"
#include "runtime/chain.h"

namespace millrace {
namespace {

/// For each of this worker's tasks, the tasks that have a channel to it, sorted.
std::vector<std::vector<TaskId>> findSenders(const EngineSetup& setup) {
  const Layout& layout = *setup.layout;
  std::vector<std::vector<TaskId>> senders(layout.taskCount());
  for (TaskId sender = 0; sender < layout.taskCount(); ++sender) {
    for (const EdgeId edge : layout.edgesFrom(layout.unitOf(sender))) {
      if (layout.isFused(layout.edge(edge).to_unit())) continue;
      auto [receivers, others] = layout.receivers(edge, sender, setup.workerOfTask);
      receivers.insert(receivers.end(), others.begin(), others.end());
      for (const TaskId receiver : receivers) {
        std::vector<TaskId>& known = senders[receiver];
        if (setup.workerOfTask[receiver] == setup.id.index() && (known.empty() || known.back() != sender)) {
          known.push_back(sender);
        }
      }
    }
  }
  return senders;
}

std::size_t countChains(const EngineSetup& setup) {
  return static_cast<std::size_t>(
      std::ranges::count(setup.layout->chains(), setup.id.index(),
                         [&](const std::vector<TaskId>& chain) { return setup.workerOfTask[chain.front()]; }));
}

}  // namespace

Engine::Engine(EngineSetup setup, Exchange* remote, const Wakeup& wakeup)
    : remote_(remote),
      wakeup_(wakeup),
      flushers_(setup.manual != nullptr ? nullptr : std::make_unique<Flushers>()),
      trail_(setup.briefing.careful() ? setup.leaveTrail : nullptr),
      checkpointer_(std::make_unique<Checkpointer>(
          *setup.store, setup.id.attempt(), countChains(setup), setup.briefing.restore(), setup.manual == nullptr,
          Checkpointer::Listener{std::bind_front(&Wakeup::signal, &wakeup), std::bind_front(&Engine::fail, this)})),
      environment_{std::move(setup),
                   *this,
                   flushers_.get(),
                   *checkpointer_,
                   trail_,
                   std::bind_front(&Engine::fail, this),
                   std::bind_front(&Wakeup::signal, &wakeup)} {
  environment_.discoveries.resize(environment_.layout().unitCount());
  if (environment_.setup.bundlesSmallStates) checkpointer_->bundleSmallStates();
  createChains();
  if (environment_.setup.manual != nullptr) return;
  for (const auto& chain : chains_) chain->launch();
}

Engine::~Engine() {
  cancel();
  for (const auto& chain : chains_) flushers_ ? chain->join() : void(chain->runUntilIdle());
  flushers_.reset();
  checkpointer_.reset();
}

void Engine::createChains() {
  const EngineSetup& setup = environment_.setup;
  std::vector<std::vector<TaskId>> senders = findSenders(setup);
  chainOfTask_.resize(setup.layout->taskCount());
  for (const std::vector<TaskId>& tasks : setup.layout->chains()) {
    if (setup.workerOfTask[tasks.front()] != setup.id.index()) continue;
    chains_.push_back(std::make_unique<Chain>(environment_, tasks, std::move(senders[tasks.front()])));
    for (const TaskId task : tasks) chainOfTask_[task] = chains_.back().get();
  }
}

template <class Change>
void Engine::changeOrders(Change change) {
  const std::lock_guard lock(mutex_);
  const Orders before = orders_;
  change(orders_);
  if (orders_ == before) return;
  for (const auto& chain : chains_) chain->inbox().post(orders_);
}

void Engine::apply(const pb::Directive& directive) {
  published_ = std::max(published_, directive.published());
  // After a last checkpoint that only held the inputs, a tick or a replay may still emit, with nobody to take it.
  if (directive.conclude()) mute();
  if (directive.carefree()) trail_.turnOff();
  changeOrders([&](Orders& orders) {
    if (directive.has_start() && !orders.start) {
      for (const pb::Discovery& discovery : directive.start().discoveries()) {
        if (const auto unit = environment_.layout().unitNamed(discovery.unit()))
          environment_.discoveries[*unit] = discovery.result();
      }
      orders.start = true;
    }
    if (orders.start) orders.pause = directive.pause();
    orders.committed = std::max(orders.committed, directive.committed());
    orders.drain |= directive.drain();
    const auto before = std::exchange(orders.taps, {});
    for (const pb::TappedStream& tap : directive.taps()) orders.taps.emplace_back(tap.unit(), tap.stream());
    if (orders.taps != before) ++orders.tapRound;
    if (orders.taps.empty()) environment_.tapped.clear();
    orders.hold |= directive.hold();
    orders.trigger = std::max(orders.trigger, directive.trigger());
    orders.published = std::max(orders.published, directive.published());
    orders.conclude |= directive.conclude();
    orders.complete |= directive.complete();
  });
}

pb::WorkerReport Engine::report() {
  const Layout& layout = environment_.layout();
  const Time now = Clock::now();
  pb::WorkerReport report;
  report.set_stage(pb::WorkerReport::CLOSED);
  report.set_committed(UINT64_MAX);
  report.set_paused(true);
  report.set_active(true);
  // The checkpoint is read first, so that the report has all that happened before it, such as `cut_short`.
  *report.mutable_checkpoint() = checkpointer_->newest(published_);
  std::map<UnitId, pb::UnitCounters> counters;
  for (const auto& chain : chains_) {
    Chain::Progress progress = chain->progress();
    // An input that was fast, and has turned slow, would not look at its watermark for long.
    if (environment_.setup.manual == nullptr) chain->inbox().nudge();
    report.set_stage(std::min(report.stage(), progress.stage));
    report.set_committed(std::min(report.committed(), progress.committed));
    report.set_cut_short(report.cut_short() || progress.cutShort);
    report.set_paused(report.paused() && progress.paused);
    report.set_active(report.active() && !progress.paused);
    report.set_wanted_checkpoint(std::max(report.wanted_checkpoint(), progress.wantedCheckpoint));
    if (progress.discovery) {
      pb::Discovery& discovery = *report.add_discoveries();
      discovery.set_unit(chain->tasks().front()->context().unitName());
      discovery.set_result(std::move(*progress.discovery));
    }
    if (const auto stalled = chain->stalledTask(now)) report.add_stalled_tasks(*stalled);
    for (const auto& task : chain->tasks()) {
      pb::UnitCounters own = task->counters();
      chain->time().describe(own);
      if (task->plan().is_input() && (own.pending() > 0 || task->plan().is_transactional()))
        report.set_awaits_commit(true);
      addCounters(counters[layout.unitOf(task->id())], own);
      pb::TaskCounters& brief = *report.add_tasks();
      brief.set_task(task->id());
      brief.set_tuples(task->plan().is_input() ? own.emitted() : own.executed());
      brief.set_busy_micros(own.busy_micros());
      brief.set_blocked_micros(own.blocked_micros());
      brief.set_total_micros(own.total_micros());
      task->describeKeys(brief);
    }
  }
  for (auto& [id, unit] : counters) (*report.add_counters() = std::move(unit)).set_unit(id);
  environment_.tapped.describe(report);
  if (now >= nextTapRound_) {
    nextTapRound_ = now + 400ms;
    changeOrders([](Orders& orders) { orders.tapRound += orders.taps.empty() ? 0 : 1; });
  }
  const std::lock_guard lock(mutex_);
  if (failure_) *report.mutable_failure() = *failure_;
  return report;
}

void Engine::mute() {
  environment_.muted = true;
  for (const auto& chain : chains_) chain->outbox().noticeMuting();
}

void Engine::cancel() {
  // Sending stops before callbacks are skipped, so that no marker follows tuples that were left out.
  mute();
  environment_.cancelled = true;
  environment_.setup.store->cancel();
  environment_.setup.lateStore->cancel();
  environment_.setup.cache->cancel();
  changeOrders([](Orders& orders) { orders.cancel = true; });
}

bool Engine::stop(Duration patience) {
  cancel();
  const Time deadline = Clock::now() + patience;
  while (true) {
    wakeup_.clear();
    if (std::ranges::all_of(chains_, [](const auto& chain) { return chain->progress().isOver; })) return true;
    if (Clock::now() >= deadline) return false;
    std::array<pollfd, 1> descriptors{{{wakeup_.fd(), POLLIN, 0}}};
    waitForDescriptors(descriptors, deadline - Clock::now());
  }
}

void Engine::fail(pb::Failure failure) {
  {
    const std::lock_guard lock(mutex_);
    // What goes wrong in a task that is being stopped is no news.
    if (!failure_ && !orders_.cancel) failure_ = std::move(failure);
  }
  cancel();
  wakeup_.signal();
}

void Engine::send(TaskId receiver, Batch batch) {
  Chain* chain = chainOfTask_.at(receiver);
  if (chain == nullptr) return remote_->send(receiver, std::move(batch));
  if (!environment_.muted) chain->inbox().push(std::move(batch));
}

void Engine::acknowledge(TaskId input, std::string_view acks) {
  if (environment_.muted) return;
  Chain* chain = chainOfTask_.at(input);
  chain != nullptr ? chain->inbox().postAcks(acks) : remote_->acknowledge(input, acks);
}

void Engine::tellTime(TaskId task, TimeNews news) {
  if (environment_.muted) return;
  Chain* chain = chainOfTask_.at(task);
  chain != nullptr ? chain->inbox().postTime(news) : remote_->tellTime(task, news);
}

void Engine::grant(TaskId sender, TaskId receiver, std::uint64_t limit) {
  Chain* chain = chainOfTask_.at(sender);
  if (chain == nullptr) return remote_->grant(sender, receiver, limit);
  chain->outbox().grant(sender, receiver, limit);
}

}  // namespace millrace
