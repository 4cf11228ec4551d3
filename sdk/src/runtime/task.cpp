#include "runtime/task.h"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <iostream>

#include "base/fail.h"
#include "control/failure.h"
#include "runtime/combining.h"
#include "runtime/output_task.h"
#include "runtime/stack.h"
#include "topology/declarations.h"
#include "topology/guarantee.h"
#include "topology/planner.h"
#include "topology/settings.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

std::string describeCurrentException() {
  try {
    throw;
  } catch (const Error& error) {
    return error.what();
  } catch (const std::exception& error) {
    return fmt::format("{} ({})", error.what(), boost::core::demangle(typeid(error).name()));
  } catch (const char* text) {
    return text;
  } catch (const std::string& text) {
    return text;
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

Task::Task(ChainCommons& chain, TaskId id)
    : chain_(chain),
      environment_(chain.environment),
      layout_(environment_.layout()),
      id_(id),
      plan_(layout_.unit(layout_.unitOf(id))),
      config_(configOf(layout_.plan(), plan_)),
      inheritance_(layout_, id, environment_.setup.briefing),
      restored_(inheritance_.snapshot()),
      metrics_(restored_.counters()),
      late_(*environment_.setup.lateStore, environment_.setup.id.attempt(), id, restored_),
      context_(chain, id, metrics_, late_, settings::kDebug.in(config_) != 0, !inheritance_.isEmpty()),
      tracker_(id, chain.acks, metrics_, context_.logger()),
      channel_(plan_, id, tracker_, chain, [this] { endSending(); }) {
  if (restored_.has_watermark()) metrics_.watermark = restored_.watermark();
  activity_.unit = plan_.name();
  activity_.task = context_.taskName();
  for (OutStream& stream : channel_.streams()) addObservers(stream);
}

void Task::addObservers(OutStream& stream) {
  if (context_.logger().isDebug()) {
    stream.observe([this](const Tuple& tuple) {
      context_.logger().debug(fmt::format("emits to '{}': {}", tuple.sourceStream(), tuple.toString()));
    });
  }
  if (environment_.setup.manual != nullptr) stream.observe(environment_.setup.manual->onEmit);
  if (!environment_.setup.crashTestQuotas) return;
  stream.makeRepeatable();
  stream.observe([this](const Tuple& tuple) {
    // What a combiner emits depends on where the checkpoints fall; its window's results do not.
    if (dynamic_cast<Combining*>(unit()) == nullptr)
      activity_.effects.add(tuple.sourceStream() + detail::packAll(tuple.views()));
  });
}

void Task::wire(const std::vector<std::unique_ptr<Task>>& chainTasks) {
  for (const EdgeId edgeId : layout_.edgesFrom(layout_.unitOf(id_))) {
    const pb::EdgePlan& edge = layout_.edge(edgeId);
    OutStream& stream = channel_.streams()[edge.stream()];
    if (layout_.isFused(edge.to_unit())) {
      const auto consumer =
          std::ranges::find(chainTasks, layout_.taskId(edge.to_unit(), layout_.indexOf(id_)), &Task::id);
      stream.addFusedEdge(*fusedConsumers_.emplace_back(&dynamic_cast<OutputTask&>(**consumer)));
    } else {
      stream.addEdge(chain_, edgeId, id_);
    }
  }
}

void Task::construct() {
  call("its constructor", [&] { unit_ = environment_.setup.builder->unit(plan_.name()).make(); });
  call("its declarations", [&] {
    loadOptions(*unit_, configOf({}, plan_));
    Declarations declarations(*unit_);
    bind(*unit_, declarations.state);
    state_.emplace(declarations.state, id_, storesState(layout_.plan()));
    if (state_->hasKeyedState() != plan_.has_keyed_state()) fail("it declared other keyed state than it did at submit");
    detail::UnitAccess::attach(*unit_, context_, channel_);
  });
  call("a custom grouping", [&] {
    for (OutStream& stream : channel_.streams()) stream.prepare();
  });
}

void Task::restore() {
  ended_ = restored_.ended();
  // An input that was still waiting for acks may have to read again, and says anew when it is done.
  sendingIsOver_ = restored_.sending_is_over() && (ended_ || !plan_.is_input());
  activity_.effects = {restored_.effects_count(), restored_.effects_sum()};
  // The end is passed on again, since the tasks downstream have forgotten it.
  if (sendingIsOver_) chain_.needsSettling();
  try {
    const auto load = [&](const pb::Piece& piece) { return environment_.checkpointer.load(piece); };
    if ((!isClosable() || plan_.is_input()) && storesState(layout_.plan())) state_->restore(inheritance_, load);
  } catch (const std::exception& error) {
    environment_.fail(makeFailure(pb::Failure::FATAL,
                                  fmt::format("cannot restore task {} from checkpoint {}: {}", context_.taskName(),
                                              environment_.setup.briefing.restore().id(), error.what())));
  }
}

void Task::start() {
  if (context_.isRestored() && !environment_.isCancelled()) restore();
  if (isClosable()) return shutDown();
  for (OutStream& stream : channel_.streams()) stream.findShortcut();
  channel_.close(sendingIsOver_ ? "after emitEnd" : nullptr);
  call("start", [&] {
    beforeStart();
    unit_->start(config_, channel_);
    activity_.started = true;
  });
  if (activity_.started) afterStart();
}

void Task::setActive(bool isActive) {
  if (ended_ || std::exchange(isActive_, isActive) == isActive) return;
  call(isActive ? "activate" : "deactivate", [&] { isActive ? unit_->activate() : unit_->deactivate(); });
}

void Task::setTaps(const Orders& orders) {
  std::uint32_t index = 0;
  for (OutStream& stream : channel_.streams()) {
    const bool isTapped = std::ranges::count(orders.taps, std::pair(layout_.unitOf(id_), index)) > 0;
    stream.tap(isTapped ? TapBuffer::kPerRound : 0,
               [this, index](const Tuple& tuple) { environment_.tapped.add(id_, index, tuple.views()); });
    ++index;
  }
}

void Task::advanceWatermark(std::int64_t watermark) {
  metrics_.watermark = std::max(metrics_.watermark.load(), watermark);
}

pb::UnitCounters Task::counters() const {
  pb::UnitCounters counters = metrics_.collect(emitted(), false);
  if (plan_.uses_event_time()) counters.set_watermark(metrics_.watermark);
  return counters;
}

Duration Task::tickPeriod() const { return ended_ ? 0s : context_.tickPeriod(); }

void Task::tick() {
  if (plan_.is_input() && (!isActive_ || sendingIsOver_)) return;
  call("tick", [&] { unit_->tick(); });
  otherCallbacks_.add();
}

void Task::runInCallback(const std::function<void(StreamChannel&)>& action) {
  const ActivityBinding binding(chain_.current);
  call("the test", [&] { action(channel_); });
}

void Task::endSending() {
  channel_.close("after emitEnd");
  sendingIsOver_ = true;
  chain_.needsSettling();
}

void Task::settle() {
  if (!ended_ && isReadyToEnd()) {
    beforeEnd();
    call("end", [&] {
      unit_->end();
      finishLine();
    });
    otherCallbacks_.add();
    channel_.close("after end");
    ended_ = sendingIsOver_ = true;
  }
  // Until it has ended, an input may still replay, and an output may have dead letters.
  if ((plan_.is_input() || hasDeadLetters(plan_) ? ended_ : sendingIsOver_) && !std::exchange(endSent_, true)) {
    chain_.outbox.sendEnd(id_);
    for (OutputTask* consumer : fusedConsumers_) consumer->onSenderEnded(id_);
  }
  // A restart leaves a task that has ended alone, so whatever its `close` does must be done before the next checkpoint.
  if (isClosable()) shutDown();
}

TaskCapture Task::capture() {
  TaskCapture capture{id_, {}, {}};
  pb::TaskSnapshot& snapshot = capture.snapshot;
  snapshot.set_unit(plan_.name());
  snapshot.set_index(layout_.indexOf(id_));
  snapshot.set_ended(ended_);
  snapshot.set_sending_is_over(sendingIsOver_);
  *snapshot.mutable_counters() = metrics_.collect(emitted(), true);
  if (metrics_.watermark != detail::kNoTime) snapshot.set_watermark(metrics_.watermark);
  late_.describe(snapshot);
  snapshot.set_effects_count(activity_.effects.count);
  snapshot.set_effects_sum(activity_.effects.sum);
  if (state_ && storesState(layout_.plan()))
    call("a checkpoint of its state", [&] { capture.states = state_->capture(); });
  if (state_) state_->trim();
  if (!state_) capture.states = lastStates_;
  return capture;
}

void Task::shutDown() {
  if (!unit_) return;
  channel_.close("from close");
  // An input that has ended keeps its positions in the checkpoints, for a rescale.
  if (ended_ && plan_.is_input() && state_ && storesState(layout_.plan()))
    call("a checkpoint of its state", [&] { lastStates_ = state_->capture(); });
  if (activity_.started) callEvenIfCancelled("close", [&] { unit_->close(); });
  callEvenIfCancelled("its destructor", [&] {
    state_.reset();
    unit_.reset();
    finishLine();
  });
}

void Task::finishLine() {
  if (!activity_.unfinishedLine.empty()) std::cout << '\n';
}

void Task::reportException() {
  chain_.trail.show(nullptr);
  const std::string stack = stackOfCurrentException();
  try {
    throw;
  } catch (const FatalError& error) {
    environment_.fail(makeFailure(pb::Failure::FATAL, fmt::format("task {}: {}", activity_.task, error.what())));
  } catch (const OutsideError& error) {
    activity_.tuple = nullptr;
    activity_.callback = "its work";
    environment_.fail(activity_.describeFault("failed", error.what(), ""));
  } catch (...) {
    environment_.fail(activity_.describeFault("threw", describeCurrentException(), stack));
  }
}

}  // namespace millrace
