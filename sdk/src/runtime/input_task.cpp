#include "runtime/input_task.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "topology/guarantee.h"
#include "topology/settings.h"

namespace millrace {
namespace {

/// Unless the user sets a limit, more acks may wait for a checkpoint than messages may be pending.
constexpr std::size_t kMostUnacked = std::size_t{1} << 18;

}  // namespace

InputTask::InputTask(ChainCommons& chain, TaskId id)
    : Task(chain, id),
      timeout_(std::chrono::milliseconds(settings::kMessageTimeoutMillis.in(config_))),
      mostPending_(static_cast<std::size_t>(settings::kMaxPending.in(config_))),
      mostUnacked_(config_.has(settings::kMaxPending.key) ? mostPending_ : kMostUnacked),
      defersAcks_(defersAcks(layout_.plan()) && settings::kAckers.in(config_) > 0),
      pending_(id, timeout_, metrics_.latency, [this] { return environment_.now(); }) {
  tracker_.sendMessagesTo(pending_, settings::kAckers.in(config_) > 0);
  chain.inputClock.emplace(plan_.event_time(), [this] {
    std::int64_t latest = detail::kNoTime;
    std::uint64_t tuples = 0;
    for (OutStream& stream : channel_.streams()) {
      latest = std::max(latest, stream.takeLatestTime());
      // A split that gives only bad records, which have no time, is idle.
      if (stream.hasTime() || plan_.event_time().field().empty()) tuples += stream.emitted();
    }
    return InputClock::Emitted{latest, tuples};
  });
}

void InputTask::bind(IUnit& unit, StateDeclarer& state) {
  input_ = &dynamic_cast<IInput&>(unit);
  // A unit that starts empty would not know the ids.
  savesMessages_ = !state.entries().empty() && storesState(layout_.plan());
  // It comes last, where `completeCapture` looks for it.
  if (savesMessages_) state.member("millrace.messages", saved_);
}

std::optional<std::string> InputTask::discover() {
  const pb::Briefing& briefing = environment_.setup.briefing;
  std::optional<std::string> result;
  if (layout_.indexOf(id_) != 0) return result;
  if (std::ranges::count(briefing.undiscovered(), plan_.name()) > 0)
    call("discover", [&] { result = input_->discover(config_); });
  for (const pb::Discovery& found : briefing.recheck()) {
    if (found.unit() == plan_.name()) call("checkUnchanged", [&] { input_->checkUnchanged(config_, found.result()); });
  }
  return result;
}

void InputTask::afterStart() {
  // Their checkpoint is published, but other workers may not have committed it yet.
  for (MessageId& id : saved_.toAck) deferred_.add(std::move(id));
  deferred_.onCheckpoint(environment_.setup.briefing.restore().id());
  for (const MessageId& id : saved_.toFail) pending_.addOutcome(id, PendingMessages::Answer::Fail);
  saved_ = {};
}

bool InputTask::produce(std::uint64_t limit) {
  const std::uint64_t atFirst = emitted();
  std::uint64_t latest = atFirst;
  // Each tuple adds at most one message, so the messages need not be counted after every call.
  limit = std::min(limit, atFirst + std::min(mostPending_, mostUnacked_ - deferred_.ids().size()) - pending_.size());
  call("nextTuple", [&] {
    std::uint64_t before = 0;
    do {
      before = latest;
      input_->nextTuple();
      otherCallbacks_.add();
      latest = emitted();
    } while (latest != before && latest < limit && !pending_.hasOutcomes() && !chain_.shouldYield());
  });
  return latest != atFirst;
}

void InputTask::ack(const MessageId& id) {
  metrics_.acked.add();
  if (context_.logger().isDebug()) context_.logger().debug(fmt::format("gets ack({})", id.toString()));
  call("ack", [&] { input_->ack(id); });
}

void InputTask::fail(const MessageId& id) {
  metrics_.failed.add();
  if (context_.logger().isDebug()) context_.logger().debug(fmt::format("gets fail({})", id.toString()));
  const std::uint64_t before = emitted();
  const bool wasOver = sendingIsOver_;
  channel_.reopenFor([&] { call("fail", [&] { input_->fail(id); }); });
  if (layout_.plan().guarantee() == pb::EXACTLY_ONCE && !std::exchange(warnedOfReplay_, true)) {
    context_.logger().warn(
        fmt::format("message {} failed; what its tuples have already done is done again by a replay", id.toString()));
  }
  if (wasOver && !giveUpAt_ && plan_.is_reliable() && emitted() == before && !std::exchange(warnedOfDrop_, true)) {
    context_.logger().warn(
        fmt::format("message {} failed after emitEnd and is dropped: nextTuple is not called again, so replay it "
                    "from within fail",
                    id.toString()));
  }
}

bool InputTask::answerMessages(std::string_view acks) {
  if (hasEnded() || !hasUnansweredMessages()) return false;
  pending_.apply(acks);
  if (const Time now = environment_.now(); now >= giveUpAt_.value_or(Time::max())) {
    context_.logger().warn(fmt::format("ends with {} unanswered", counted(pending_.size(), "message")));
    if (std::exchange(awaitedByCapture_, 0) > 0) saved_.toFail = pending_.ids();
    pending_.clear();
  } else if (now >= pending_.nextScan().value_or(Time::max())) {
    pending_.scan(now);
  }
  outcomes_.clear();
  pending_.takeOutcomes(outcomes_);
  for (auto& [id, answer, serial] : outcomes_) {
    if (awaitedByCapture_ > 0 && serial <= barrierSerial_) {
      --awaitedByCapture_;
      (answer == PendingMessages::Answer::Ack ? saved_.toAck : saved_.toFail).push_back(id);
    }
    if (answer == PendingMessages::Answer::TimeOut) metrics_.timedOut.add();
    if (answer != PendingMessages::Answer::Ack) {
      fail(id);
    } else if (defersAcks_) {
      deferred_.add(std::move(id));
    } else {
      ack(id);
    }
  }
  otherCallbacks_.add(outcomes_.size());
  metrics_.pending.set(static_cast<double>(pending_.size() + deferred_.ids().size()));
  if (isReadyToEnd()) chain_.needsSettling();
  return !outcomes_.empty() || isReadyToEnd();
}

std::optional<Time> InputTask::nextDeadline() const {
  return hasEnded() || !hasUnansweredMessages() ? std::nullopt : earlier(pending_.nextScan(), giveUpAt_);
}

void InputTask::prepare(std::uint64_t checkpoint) {
  deferred_.onCheckpoint(checkpoint);
  if (unit() == nullptr) return;
  channel_.closeFor("from beforeCheckpoint",
                    [&] { call("beforeCheckpoint", [&] { input_->beforeCheckpoint(checkpoint); }); });
}

void InputTask::onPublished(std::uint64_t checkpoint) {
  if (auto* committing = dynamic_cast<ICommittingInput*>(unit()))
    call("afterCheckpoint", [&] { committing->afterCheckpoint(checkpoint); });
}

void InputTask::onCommitted(std::uint64_t checkpoint) {
  deferred_.release(checkpoint, [this](const MessageId& id) { ack(id); });
  metrics_.pending.set(static_cast<double>(pending_.size() + deferred_.ids().size()));
  if (!hasEnded() && isReadyToEnd()) chain_.needsSettling();
}

bool InputTask::cutShort() {
  if (hasEnded() || giveUpAt_) return false;
  giveUpAt_ = environment_.now() + timeout_;
  const bool wasDone = sendingIsOver_ && !hasUnansweredMessages();
  sendingIsOver_ = true;
  chain_.needsSettling();
  return !wasDone;
}

TaskCapture InputTask::capture() {
  TaskCapture capture = Task::capture();
  if (!savesMessages_ || !state_) return capture;
  saved_.toAck.assign(deferred_.ids().begin(), deferred_.ids().end());
  if (layout_.plan().guarantee() == pb::EXACTLY_ONCE) {
    awaitedByCapture_ = pending_.size();
    barrierSerial_ = pending_.lastSerial();
  } else {
    saved_.toFail = pending_.ids();
  }
  return capture;
}

bool InputTask::completeCapture(TaskCapture& capture) {
  if (awaitedByCapture_ > 0) return false;
  if (savesMessages_ && state_ && !capture.states.empty())
    detail::writeState(*(capture.states.back().piece = std::make_shared<detail::ByteWriter>()), saved_);
  saved_ = {};
  return true;
}

}  // namespace millrace
