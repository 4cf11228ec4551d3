#include "runtime/task.h"

#include <millrace/limits.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "control/failure.h"
#include "runtime/stack.h"
#include "topology/declarations.h"
#include "topology/guarantee.h"
#include "topology/planner.h"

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

Time after(Duration duration) {
  constexpr Duration kForever = 24h * 365 * 100;
  return Clock::now() + std::min(duration, kForever);
}

pb::TaskSnapshot findSnapshot(const Environment& environment, TaskId task) {
  const Layout& layout = environment.layout();
  for (const pb::TaskSnapshot& snapshot : environment.setup.briefing.restore().tasks()) {
    if (snapshot.index() == layout.indexOf(task) && snapshot.unit() == layout.unit(layout.unitOf(task)).name())
      return snapshot;
  }
  return {};
}

}  // namespace

ChainCommons::ChainCommons(Environment& shared)
    : environment(shared), outbox(shared.exchange, shared.flusher, shared.cancelled), trail(shared.trail) {
  // The receiver needs its turn to earn the credit.
  outbox.onWaiting(
      [this](bool isWaiting) { trail.show(isWaiting ? nullptr : current.load(std::memory_order_relaxed)); });
}

Task::Task(ChainCommons& chain, TaskId id, std::size_t senders)
    : chain_(chain),
      environment_(chain.environment),
      layout_(environment_.layout()),
      id_(id),
      plan_(layout_.unit(layout_.unitOf(id))),
      config_(configOf(layout_.plan(), plan_)),
      restored_(findSnapshot(environment_, id)),
      standardOutput_(std::cout.rdbuf()),
      openSenders_(senders) {
  activity_.unit = plan_.name();
  activity_.task = layout_.taskName(id);
  for (const pb::StreamPlan& stream : plan_.streams()) {
    streams_.emplace_back(describeStream(plan_, stream));
    if (stream.name() == kDefaultStream) defaultStream_ = &streams_.back();
    if (environment_.setup.crashTestQuotas) streams_.back().makeRepeatable(activity_.effects);
  }
  for (const pb::Poison& poison : environment_.setup.briefing.poison()) {
    if (poison.unit() == plan_.name()) poison_.emplace(poison.tuple_digest(), poison.error());
  }
  for (const EdgeId edgeId : layout_.edgesInto(layout_.unitOf(id))) {
    const pb::EdgePlan& edge = layout_.edge(edgeId);
    reader_.addEdge(describeStream(layout_.unit(edge.from_unit()), layout_.streamOf(edge)),
                    {edge.keys().begin(), edge.keys().end()});
  }
}

void Task::wire(std::deque<Task>& chainTasks) {
  for (const EdgeId edgeId : layout_.edgesFrom(layout_.unitOf(id_))) {
    const pb::EdgePlan& edge = layout_.edge(edgeId);
    OutStream& stream = streams_[edge.stream()];
    if (layout_.isFused(edge.to_unit())) {
      Task& consumer = *std::ranges::find(chainTasks, layout_.taskId(edge.to_unit(), layout_.indexOf(id_)), &Task::id);
      stream.addFusedEdge(consumer);
      fusedConsumers_.push_back(&consumer);
      continue;
    }
    std::vector<detail::BatchCursor*> targets;
    const Layout::Receivers receivers = layout_.receivers(edgeId, id_, environment_.setup.workerOfTask);
    targets.reserve(receivers.ofTuples.size());
    for (const TaskId receiver : receivers.ofTuples) targets.push_back(&chain_.outbox.writer(id_, receiver));
    for (const TaskId receiver : receivers.ofMarkersOnly) chain_.outbox.writer(id_, receiver);
    stream.addEdge(layout_, edgeId, std::move(targets), layout_.indexOf(id_));
  }
}

void Task::construct() {
  const auto& units = environment_.setup.builder->units();
  const auto definition = std::ranges::find(units, plan_.name(), [](const auto& unit) { return unit.data().name; });
  call("its constructor", [&] { unit_ = definition->data().make(); });
  call("its declarations", [&] {
    const Declarations declarations(*unit_);
    state_.emplace(declarations.state, id_, storesState(layout_.plan()));
    if (state_->tables().empty() == plan_.has_keyed_state())
      fail("it declared other keyed state than it did at submit");
    for (detail::KeyedTable* table : state_->tables()) reader_.addTable(*table);
    input_ = dynamic_cast<IInput*>(unit_.get());
    output_ = dynamic_cast<IOutput*>(unit_.get());
    transactional_ = dynamic_cast<ITransactionalOutput*>(unit_.get());
    detail::UnitAccess::attach(*unit_, *this, *this);
  });
}

std::optional<std::string> Task::discover() {
  const pb::Briefing& briefing = environment_.setup.briefing;
  std::optional<std::string> result;
  if (!isInput() || taskIndex() != 0) return result;
  if (briefing.discover()) call("discover", [&] { result = input_->discover(config_); });
  for (const pb::Discovery& earlier : briefing.recheck()) {
    if (earlier.unit() == plan_.name())
      call("checkUnchanged", [&] { input_->checkUnchanged(config_, earlier.result()); });
  }
  return result;
}

void Task::restore() {
  ended_ = restored_.ended();
  sendingIsOver_ = restored_.sending_is_over();
  activity_.effects = {restored_.effects_count(), restored_.effects_sum()};
  // The end is passed on again, since the tasks downstream have forgotten it.
  chain_.unsettled |= sendingIsOver_;
  try {
    const auto load = [&](const pb::Piece& piece) { return environment_.checkpointer.load(piece); };
    const bool isClosed = ended_ && transactional_ == nullptr;
    if (!isClosed && storesState(layout_.plan())) state_->restore(restored_, load, !ended_);
  } catch (const std::exception& error) {
    environment_.fail(
        makeFailure(pb::Failure::FATAL, fmt::format("cannot restore task {} from checkpoint {}: {}", taskName(),
                                                    environment_.setup.briefing.restore().id(), error.what())));
  }
}

void Task::start() {
  if (isRestored() && !environment_.isCancelled()) restore();
  // It was closed before the checkpoint, and has nothing to commit.
  if (ended_ && transactional_ == nullptr) return shutDown();
  for (OutStream& stream : streams_) stream.open();
  if (sendingIsOver_) closeStreams("after emitEnd");
  call("start", [&] {
    unit_->start(config_, *this);
    activity_.started = true;
  });
  if (transactional_ == nullptr || attempt() == 1) return;
  for (const std::string& handle : restored_.handles()) call("commit", [&] { transactional_->commit(handle); });
  call("abort", [&] { transactional_->abort(); });
}

bool Task::produce(std::uint64_t limit) {
  const std::uint64_t atFirst = emitted();
  std::uint64_t latest = atFirst;
  call("nextTuple", [&] {
    std::uint64_t before = 0;
    do {
      before = latest;
      input_->nextTuple();
      otherCallbacks_.add(1);
      latest = emitted();
    } while (latest != before && latest < limit && !chain_.idleUntil && !chain_.unsettled && !chain_.inbox.hasNewOrders());
  });
  return latest != atFirst;
}

void Task::executeBatch(std::string_view records) {
  const auto executeEach = [&](auto execute) {
    reader_.read(records, [execute, &environment = environment_](const Tuple& tuple) {
      execute(tuple);
      return !environment.isCancelled();
    });
  };
  call("execute", [&] {
    if (isScreening()) return executeEach([this](const Tuple& tuple) { executeScreened(tuple); });
    executeEach([this](const Tuple& tuple) { executeNow(tuple); });
  });
}

void Task::executeScreened(const Tuple& tuple) {
  if (const auto poison = poison_.empty() ? poison_.end() : poison_.find(digestOf(tuple)); poison != poison_.end()) {
    Map fields;
    for (std::size_t field = 0; field < tuple.size(); ++field)
      fields.emplace(tuple.fields()[field], tuple.getValue(field));
    activity_.tuple = nullptr;
    return stream(kDeadLetters).emit(unitName(), tuple.sourceUnit(), Value(std::move(fields)), poison->second);
  }
  const Activity* const caller = chain_.trail.shown();
  activity_.tuple = &tuple;
  chain_.trail.show(&activity_);
  executeNow(tuple);
  chain_.trail.show(caller);
}

void Task::onSenderEnded() {
  --openSenders_;
  chain_.unsettled = true;
}

bool Task::cutShort() {
  chain_.unsettled = true;
  return !std::exchange(sendingIsOver_, true);
}

void Task::emitEnd() {
  closeStreams("after emitEnd");
  sendingIsOver_ = true;
  chain_.unsettled = true;
}

void Task::settle() {
  if (!ended_ && (isInput() ? sendingIsOver_ : openSenders_ == 0)) {
    call("end", [&] {
      unit_->end();
      finishLine();
    });
    otherCallbacks_.add(1);
    closeStreams("after end");
    ended_ = sendingIsOver_ = true;
  }
  if (sendingIsOver_ && !std::exchange(endSent_, true)) {
    chain_.outbox.sendEnd(id_);
    for (Task* consumer : fusedConsumers_) consumer->onSenderEnded();
  }
  // A restart leaves a task that has ended alone, so whatever its `close` does must be done before the next checkpoint.
  if (ended_ && transactional_ == nullptr) shutDown();
}

void Task::prepare(std::uint64_t checkpoint) {
  if (transactional_ == nullptr) return;
  call("prepare", [&] {
    std::string handle = transactional_->prepare(checkpoint);
    if (handle.size() > limits::kHandleBytes)
      fail("its handle has {} bytes; the limit is {}", handle.size(), limits::kHandleBytes);
    if (!handle.empty()) prepared_.push_back({checkpoint, std::move(handle)});
  });
}

TaskCapture Task::capture() {
  TaskCapture capture{id_, {}, {}};
  pb::TaskSnapshot& snapshot = capture.snapshot;
  snapshot.set_unit(unitName());
  snapshot.set_index(layout_.indexOf(id_));
  snapshot.set_ended(ended_);
  snapshot.set_sending_is_over(sendingIsOver_);
  snapshot.set_emitted(emitted());
  snapshot.set_executed(executed());
  snapshot.set_effects_count(activity_.effects.count);
  snapshot.set_effects_sum(activity_.effects.sum);
  for (const Prepared& prepared : prepared_) snapshot.add_handles(prepared.handle);
  if (state_ && storesState(layout_.plan()))
    call("a checkpoint of its state", [&] { capture.states = state_->capture(!ended_); });
  return capture;
}

void Task::commitUpTo(std::uint64_t checkpoint) {
  for (; !prepared_.empty() && prepared_.front().checkpoint <= checkpoint; prepared_.pop_front()) {
    call("commit", [&] { transactional_->commit(prepared_.front().handle); });
  }
}

void Task::complete() {
  if (transactional_ != nullptr) call("complete", [&] { transactional_->complete(); });
}

void Task::shutDown() {
  if (!unit_) return;
  closeStreams("from close");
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

void Task::closeStreams(const char* when) {
  for (OutStream& stream : streams_) stream.close(when);
}

void Task::reportException() {
  chain_.trail.show(nullptr);
  const std::string stack = stackOfCurrentException();
  environment_.fail(activity_.describeFault("threw", describeCurrentException(), stack));
}

std::uint64_t Task::emitted() const {
  std::uint64_t total = restored_.emitted();
  for (const OutStream& stream : streams_) total += stream.emitted();
  return total;
}

std::string Task::resourcePath(std::string_view name) const {
  const auto found = environment_.setup.resources.find(name);
  if (found == environment_.setup.resources.end()) fail("there is no resource '{}'; add it with addResource", name);
  return found->second;
}

bool Task::sleepFor(std::chrono::nanoseconds duration) {
  chain_.outbox.flush();
  return chain_.inbox.sleepUntil(after(duration), isInput());
}

void Task::idleFor(std::chrono::nanoseconds duration) {
  if (!isInput()) fail("idleFor is for inputs; an output can use sleepFor");
  chain_.idleUntil = after(duration);
}

Stream& Task::stream(std::string_view name) {
  std::vector<std::string_view> declared;
  const auto found = std::ranges::find(streams_, name, &OutStream::name);
  if (found != streams_.end()) return *found;
  for (const OutStream& stream : streams_) declared.emplace_back(stream.name());
  fail("unit '{}' has no stream '{}'; its declareOutputFields declares {}", unitName(), name,
       declared.empty() ? "none" : join(declared));
}

void Task::connect(const std::type_info* /*unitClass*/, std::string_view /*unit*/, std::string_view /*stream*/) {
  fail("addOutputTo works only within toOutput");
}

}  // namespace millrace
