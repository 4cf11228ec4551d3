#include "runtime/output_task.h"

#include <millrace/limits.h>

#include "base/fail.h"
#include "runtime/combining.h"

namespace millrace {

OutputTask::OutputTask(ChainCommons& chain, TaskId id, const std::vector<TaskId>& senders) : Task(chain, id) {
  for (const TaskId sender : senders) ++openSenders_[layout_.unitOf(sender)];
  for (const pb::Poison& poison : environment_.setup.briefing.poison()) {
    if (poison.unit() == plan_.name()) poison_.emplace(poison.tuple_digest(), poison);
  }
  for (const EdgeId edgeId : layout_.edgesInto(layout_.unitOf(id))) {
    const pb::EdgePlan& edge = layout_.edge(edgeId);
    const auto stream = describeStream(layout_.unit(edge.from_unit()), layout_.streamOf(edge));
    if (edge.grouping() == pb::FIELDS) keyFields_[&stream->fields].assign(edge.keys().begin(), edge.keys().end());
    reader_.addEdge(stream, {edge.keys().begin(), edge.keys().end()}, &tracker_.delivery());
    if (plan_.reads_table() && edge.grouping() == pb::ALL && environment_.timeGraph.isBounded(edge.from_unit()))
      table_ = edge.from_unit();
  }
}

void OutputTask::bind(IUnit& unit, StateDeclarer& state) {
  output_ = &dynamic_cast<IOutput&>(unit);
  transactional_ = dynamic_cast<ITransactionalOutput*>(&unit);
  tracker_.setManual(output_->acksManually());
  scheduled_ = state.scheduled();
  if (auto* combining = dynamic_cast<Combining*>(&unit)) combining->bind(chain_.safeFrom, metrics_.executed);
  for (const StateDeclarer::Entry& entry : state.entries()) {
    if (entry.kind == StateDeclarer::Kind::Keyed) reader_.addTable(*static_cast<detail::KeyedTable*>(entry.target));
  }
}

void OutputTask::afterStart() {
  call("a timer", [&] { std::ranges::for_each(scheduled_, &detail::Scheduled::resume); });
  if (transactional_ == nullptr || context_.attempt() == 1) return;
  for (const std::string& handle : restored_.handles()) call("commit", [&] { transactional_->commit(handle); });
  call("abort", [&] { transactional_->abort(); });
}

std::string_view OutputTask::executeBatch(TaskId sender, std::string_view records) {
  tracker_.delivery().sender = publicId(sender);
  const std::uint64_t before = metrics_.executed.get();
  const Time began = Clock::now();
  call("execute", [&] {
    if (int samples = keyFields_.empty() ? 0 : keys_.wanted(began); samples > 0) {
      reader_.read(records, [&](const Tuple& tuple, std::string_view /*anchors*/) {
        keys_.add(tuple, keyFields_[&tuple.fields()]);
        return --samples > 0;
      });
    }
    if (isPlain_ && !chain_.yieldAt) {
      records = reader_.read(records,
                             [this, &output = *output_, &chain = chain_](const Tuple& tuple, std::string_view anchors) {
                               activity_.tuple = &tuple;
                               metrics_.executed.add();
                               anchors.empty() ? output.execute(tuple) : executeWithCare(tuple, anchors);
                               return !chain.isCalledBack();
                             });
      return;
    }
    records = reader_.read(records, [this, &chain = chain_](const Tuple& tuple, std::string_view anchors) {
      execute(tuple, anchors);
      return !chain.shouldYield();
    });
  });
  if (const std::uint64_t count = metrics_.executed.get() - before; count > 0) {
    metrics_.latency.record(toSeconds(Clock::now() - began) * 1000 / static_cast<double>(count), count);
  }
  return records;
}

void OutputTask::executeTimed(const Tuple& tuple, std::string_view anchors) {
  const std::uint64_t weight = metrics_.executed.get() == 0 ? 1 : kTimingStride;
  const Time began = Clock::now();
  execute(tuple, anchors);
  metrics_.latency.record(toSeconds(Clock::now() - began) * 1000, weight);
}

bool OutputTask::divert(const Tuple& tuple) {
  const auto poison = poison_.empty() ? poison_.end() : poison_.find(digestOf(tuple));
  if (poison == poison_.end()) return false;
  Map fields;
  for (std::size_t field = 0; field < tuple.size(); ++field)
    fields.emplace(tuple.fields()[field], tuple.getValue(field));
  // Failing to send it on is no further failure of the tuple.
  activity_.tuple = nullptr;
  channel_.reopenFor([&] {
    channel_.stream(kDeadLetters)
        .anchoredTo(tuple)
        .emit(plan_.name(), tuple.sourceUnit(), Value(std::move(fields)), poison->second.error());
  });
  metrics_.diverted.add();
  poison->second.set_passed(!poison->second.for_good());
  return true;
}

void OutputTask::executeWithCare(const Tuple& tuple, std::string_view anchors) {
  const bool isOnTrail = environment_.trail.isOn();
  const bool isOwed = !anchors.empty() || tracker_.isManual();
  if (isOwed) {
    tracker_.beginExecute(anchors);
    channel_.update();
  }
  const bool isDiverted = divert(tuple);
  if (!isDiverted) {
    const Activity* const caller = chain_.trail.shown();
    if (isOnTrail) chain_.trail.show(&activity_);
    output_->execute(tuple);
    if (isOnTrail) chain_.trail.show(caller);
    activity_.hasSucceeded = true;
    isPlain_ = poison_.empty() && !isOnTrail && !tracker_.isManual();
  }
  if (!isOwed) return;
  tracker_.endExecute(isDiverted || !tracker_.isManual());
  channel_.update();
  // The acks of a slow unit do not wait for the rest of its batch.
  if (const Time now = coarseNow(); std::exchange(acksFlushed_, now) != now) chain_.acks.flush();
}

void OutputTask::onSenderEnded(TaskId sender) {
  chain_.needsSettling();
  const UnitId source = layout_.unitOf(sender);
  if (--openSenders_.at(source) > 0) return;
  openSenders_.erase(source);
  if (!hasEnded()) call("onSourceEnded", [&] { output_->onSourceEnded(layout_.unit(source).name()); });
}

void OutputTask::beforeStart() {
  for (detail::Scheduled* scheduled : scheduled_) scheduled->attach(*output_, context_);
}

detail::Scheduled* OutputTask::firstDue(TimeDomain domain, std::int64_t time) const {
  detail::Scheduled* first = nullptr;
  if (hasEnded() || !activity_.started || environment_.isCancelled()) return first;
  for (detail::Scheduled* scheduled : scheduled_) {
    if (scheduled->domain() != domain || scheduled->nextDue() >= time) continue;
    first = scheduled;
    time = scheduled->nextDue();
  }
  return first;
}

bool OutputTask::runDue(TimeDomain domain, std::int64_t time) {
  detail::Scheduled* due = firstDue(domain, time);
  if (due == nullptr) return false;
  call("a timer", [&] {
    for (; due != nullptr; due = firstDue(domain, time)) {
      due->runNext();
      otherCallbacks_.add();
    }
  });
  return true;
}

void OutputTask::advanceWatermark(std::int64_t watermark) {
  if (watermark <= metrics_.watermark || hasEnded()) return;
  Task::advanceWatermark(watermark);
  runDue(TimeDomain::Event, watermark);
  if (plan_.uses_event_time() || plan_.works_in_background())
    call("onWatermark", [&] { output_->onWatermark(detail::timeAt(watermark)); });
}

bool OutputTask::runProcessingTimers() {
  return !scheduled_.empty() && runDue(TimeDomain::Processing, detail::microsOf(context_.now()));
}

std::optional<Time> OutputTask::nextProcessingTimer() const {
  const detail::Scheduled* const first = firstDue(TimeDomain::Processing, detail::kEndOfTime);
  if (first == nullptr) return std::nullopt;
  // The system's clock may be set meanwhile.
  constexpr std::int64_t kLongestMicros = 1000000;
  const std::int64_t wait = detail::saturatingAdd(first->nextDue() + 1, -detail::microsOf(context_.now()));
  return environment_.now() + std::chrono::microseconds(std::clamp<std::int64_t>(wait, 0, kLongestMicros));
}

void OutputTask::beforeEnd() {
  runProcessingTimers();
  call("a timer", [&] {
    for (detail::Scheduled* scheduled : scheduled_) scheduled->finish(metrics_.executed.get());
  });
  advanceWatermark(detail::kEndOfTime);
  while (runDue(TimeDomain::Processing, detail::kEndOfTime) && runDue(TimeDomain::Event, detail::kEndOfTime)) continue;
}

detail::Shortcut* OutputTask::shortcut() {
  auto* const combining = dynamic_cast<Combining*>(unit());
  return combining != nullptr && activity_.started && !environment_.trail.isOn() ? combining->shortcut() : nullptr;
}

void OutputTask::flushCombined() {
  if (auto* const combining = dynamic_cast<Combining*>(unit())) call("a flush", [&] { combining->flush(); });
}

void OutputTask::idle() {
  const bool hasAsked = plan_.works_in_background() && std::exchange(chain_.idleUntil, std::nullopt);
  if (!hasEnded() && (std::exchange(callbacksAtIdle_, callbacks()) != callbacks() || hasAsked))
    call("idle", [&] { output_->idle(); });
}

void OutputTask::prepare(std::uint64_t checkpoint) {
  if (!hasEnded()) call("beforeCheckpoint", [&] { output_->beforeCheckpoint(checkpoint); });
  idle();
  call("keeping its late tuples", [&] { late_.flush(); });
  if (transactional_ == nullptr) return;
  call("prepare", [&] {
    std::string handle = transactional_->prepare(checkpoint);
    if (handle.size() > limits::kHandleBytes)
      fail("its handle has {} bytes; the limit is {}", handle.size(), limits::kHandleBytes);
    if (!handle.empty()) prepared_.push_back({checkpoint, std::move(handle)});
  });
}

TaskCapture OutputTask::capture() {
  TaskCapture capture = Task::capture();
  for (const Prepared& prepared : prepared_) capture.snapshot.add_handles(prepared.handle);
  std::erase_if(poison_, [&](const auto& entry) {
    if (entry.second.passed()) capture.snapshot.add_passed_poison(entry.first);
    return entry.second.passed();
  });
  return capture;
}

void OutputTask::commitUpTo(std::uint64_t checkpoint) {
  for (; !prepared_.empty() && prepared_.front().checkpoint <= checkpoint; prepared_.pop_front()) {
    call("commit", [&] { transactional_->commit(prepared_.front().handle); });
  }
}

void OutputTask::complete() {
  if (transactional_ != nullptr) call("complete", [&] { transactional_->complete(); });
}

}  // namespace millrace
