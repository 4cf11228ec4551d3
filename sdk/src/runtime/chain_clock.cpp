#include "runtime/chain_clock.h"

#include <algorithm>

#include "runtime/output_task.h"

namespace millrace {
namespace {

using detail::kEndOfTime;
using detail::kNoTime;

/// The progress of an input that is idle. One that has ended is at `kEndOfTime`.
constexpr std::int64_t kOutOfStep = kEndOfTime - 1;

}  // namespace

ChainClock::ChainClock(ChainCommons& chain, Task& head, const std::vector<OutputTask*>& outputs, std::size_t channels)
    : chain_(chain),
      head_(head),
      outputs_(outputs),
      carriesTime_(chain.environment.timeGraph.carriesTime(chain.environment.layout().unitOf(head.id()))),
      merger_(channels) {
  const Layout& layout = chain.environment.layout();
  const TimeGraph& graph = chain.environment.timeGraph;
  const UnitId own = layout.unitOf(head.id());
  if (!layout.unit(own).is_input()) return;
  readsInput_ = carriesTime_ && layout.unit(own).has_event_time() && !layout.unit(own).event_time().is_absent();
  for (TaskId task = 0; task < layout.taskCount(); ++task) {
    const UnitId unit = layout.unitOf(task);
    if (task == head.id()) continue;
    if (readsInput_ && graph.peersOf(own).contains(unit)) peers_[task] = kNoTime;
    if (graph.tablesOf(own).contains(unit)) awaitedTasks_.insert(task);
    if (graph.peersOf(unit).contains(own) || graph.tablesOf(unit).contains(own)) listeners_.push_back(task);
  }
}

void ChainClock::start() {
  // Each mark cuts a batch short, so there are fewer where there are many channels.
  const Duration usual = std::max<Duration>(5ms, 50us * (chain_.outbox.channels() + listeners_.size()));
  period_ = chain_.environment.setup.manual != nullptr ? 0s : usual;
  lastServed_ = chain_.environment.now();
  mark_.watermark = detail::microsOf(head_.context().watermark());
  if (carriesTime_ && head_.plan().event_time().is_absent()) mark_ = {kTimeless, true};
  isInDoubt_ = chain_.environment.setup.briefing.restore().id() > 0;
  chain_.safeFrom = isInDoubt_ ? kEndOfTime : kNoTime;
  if (readsInput_) stride_ = 1;
}

void ChainClock::onMark(std::size_t channel, const Batch& batch) {
  merger_.update(channel, batch.mark);
  apply(merger_.merged());
  if (batch.asksForWatermark) chain_.environment.exchange.tellTime(batch.sender, {head_.id(), mark_.watermark});
}

void ChainClock::onEnd(std::size_t channel) {
  merger_.end(channel);
  // After the last, the end itself says it.
  if (carriesTime_ && outputs_.front()->hasOpenSenders()) apply(merger_.merged());
}

void ChainClock::onNews(const TimeNews& news) {
  const Layout& layout = chain_.environment.layout();
  if (layout.unit(layout.unitOf(news.from)).is_input()) {
    if (const auto peer = peers_.find(news.from); peer != peers_.end()) peer->second = news.time;
    if (news.time == kEndOfTime) awaitedTasks_.erase(news.from);
    if (isAhead_) isAhead_ = chain_.inputClock->isAhead(slowestPeer());
    return;
  }
  receiversWatermark_ = std::max(receiversWatermark_, news.time);
  if (--answersAwaited_ == 0 && !isInDoubt_) chain_.safeFrom = receiversWatermark_;
}

void ChainClock::apply(Mark mark) {
  if (!head_.plan().is_input() && outputs_.front()->awaitsTable()) return;
  mark_.isIdle = mark.isIdle;
  if (mark.watermark <= mark_.watermark) return;
  mark_.watermark = mark.watermark;
  head_.advanceWatermark(mark.watermark);
  for (OutputTask* output : outputs_) output->advanceWatermark(mark.watermark);
}

void ChainClock::send() {
  if (mark_.isIdle) {
    // What was held back to be combined leaves while the receivers still wait for this chain.
    for (OutputTask* output : outputs_) output->flushCombined();
    chain_.safeFrom = kEndOfTime;
  }
  Batch marker;
  marker.kind = Batch::Kind::Watermark;
  marker.mark = sent_ = mark_;
  marker.asksForWatermark = std::exchange(isInDoubt_, mark_.isIdle) && !mark_.isIdle;
  const Environment& environment = chain_.environment;
  const std::size_t receivers = chain_.outbox.sendMarker(marker, [&](TaskId /*sender*/, TaskId receiver) {
    return environment.timeGraph.carriesTime(environment.layout().unitOf(receiver));
  });
  if (marker.asksForWatermark) answersAwaited_ += receivers;
}

std::int64_t ChainClock::slowestPeer() const {
  std::int64_t slowest = kEndOfTime;
  for (const auto& [task, progress] : peers_) slowest = std::min(slowest, progress);
  return slowest;
}

void ChainClock::tellPeers(std::int64_t progress) {
  if (std::exchange(told_, progress) == progress) return;
  for (const TaskId task : listeners_) chain_.environment.exchange.tellTime(task, {head_.id(), progress});
}

bool ChainClock::readInput(Time now) {
  InputClock& clock = *chain_.inputClock;
  lastRead_ = now;
  emittedAtRead_ = head_.emitted();
  const Mark before = mark_;
  apply(clock.advance(std::exchange(listened_, {})));
  isAhead_ = clock.isAhead(slowestPeer());
  tellPeers(std::min(clock.progress(), kOutOfStep));
  return mark_ != before;
}

bool ChainClock::serve(bool isListening, bool isUrgent) {
  if (!carriesTime_ && listeners_.empty()) return false;
  const bool isSilent = head_.plan().is_input() && !head_.isSending();
  // The end goes out only after the tuples, so a table's rows are on their way by then.
  if (isSilent || head_.plan().event_time().is_absent()) tellPeers(head_.hasEnded() ? kEndOfTime : kOutOfStep);
  const Time now = chain_.environment.now();
  const Duration round = now - std::exchange(lastServed_, now);
  if (std::exchange(isListening_, isListening && !isSilent)) listened_ += round;
  bool worked = false;
  if (readsInput_ && !isSilent) {
    // Reading the clock costs as much as a few tuples, so it is read about twice a millisecond.
    constexpr std::uint64_t kLongestStride = 1 << 16;
    stride_ = round < 500us ? std::min(2 * stride_, kLongestStride) : round > 4ms ? 1 : stride_;
    const bool hasResumed = mark_.isIdle && head_.emitted() != emittedAtRead_;
    if (isUrgent || hasResumed || now >= lastRead_ + period_) worked = readInput(now);
  }
  const bool hasNews = carriesTime_ && (mark_ != sent_ || (isInDoubt_ && !mark_.isIdle));
  if (!hasNews || (now < nextSend_ && mark_.isIdle == sent_.isIdle)) return worked;
  send();
  nextSend_ = now + period_;
  return true;
}

std::optional<Time> ChainClock::nextDeadline() const {
  std::optional<Time> deadline = mark_ != sent_ ? std::optional(nextSend_) : std::nullopt;
  if (!readsInput_ || !head_.isSending()) return deadline;
  if (head_.emitted() != emittedAtRead_) return earlier(deadline, lastRead_ + period_);
  // The input may have opened or closed splits, or caught up on one, without emitting.
  constexpr Duration kLongestPause = 100ms;
  const bool isTest = chain_.environment.setup.manual != nullptr;
  if (!isTest) deadline = earlier(deadline, lastRead_ + kLongestPause);
  const std::optional<Duration> untilIdle = chain_.inputClock->untilIdle();
  return isTest && untilIdle && isListening_ ? earlier(deadline, lastRead_ + *untilIdle) : deadline;
}

}  // namespace millrace
