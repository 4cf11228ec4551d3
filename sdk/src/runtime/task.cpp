#include "runtime/task.h"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "runtime/stack.h"
#include "topology/declarations.h"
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

}  // namespace

Task::Task(ChainCommons& chain, TaskId id, std::size_t senders)
    : chain_(chain),
      environment_(chain.environment),
      layout_(environment_.layout()),
      id_(id),
      plan_(layout_.unit(layout_.unitOf(id))),
      config_(configOf(layout_.plan(), plan_)),
      openSenders_(senders) {
  activity_.unit = plan_.name();
  activity_.task = layout_.taskName(id);
  for (const pb::StreamPlan& stream : plan_.streams()) {
    streams_.emplace_back(describeStream(plan_, stream));
    if (stream.name() == kDefaultStream) defaultStream_ = &streams_.back();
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
    for (const TaskId receiver : layout_.receivers(edgeId, id_, environment_.setup.workerOfTask)) {
      targets.push_back(&chain_.outbox.writer(id_, receiver));
    }
    stream.addEdge(layout_, edgeId, std::move(targets), layout_.indexOf(id_));
  }
}

void Task::construct() {
  const auto& units = environment_.setup.builder->units();
  const auto definition = std::ranges::find(units, plan_.name(), [](const auto& unit) { return unit.data().name; });
  call("its constructor", [&] { unit_ = definition->data().make(); });
  call("its declarations", [&] {
    const Declarations declarations(*unit_);
    const auto& keyedStates = declarations.state.keyedStates();
    if (keyedStates.empty() == plan_.has_keyed_state()) fail("it declared other keyed state than it did at submit");
    for (const StateDeclarer::Keyed& keyed : keyedStates) reader_.addTable(*keyed.table);
    input_ = dynamic_cast<IInput*>(unit_.get());
    output_ = dynamic_cast<IOutput*>(unit_.get());
    transactional_ = dynamic_cast<ITransactionalOutput*>(unit_.get());
    detail::UnitAccess::attach(*unit_, *this, *this);
  });
}

std::string Task::discover() {
  std::string result;
  call("discover", [&] { result = input_->discover(config_); });
  return result;
}

void Task::start() {
  for (OutStream& stream : streams_) stream.open();
  call("start", [&] {
    unit_->start(config_, *this);
    started_ = true;
  });
}

bool Task::produce() {
  const std::uint64_t atFirst = emitted();
  std::uint64_t latest = atFirst;
  call("nextTuple", [&] {
    std::uint64_t before = 0;
    do {
      before = latest;
      input_->nextTuple();
      otherCallbacks_.add(1);
      latest = emitted();
    } while (latest != before && !chain_.unsettled && !chain_.inbox.hasNewOrders());
  });
  return latest != atFirst;
}

void Task::executeBatch(std::string_view records) {
  call("execute", [&] {
    reader_.read(records, [this, &output = *output_, &environment = environment_](const Tuple& tuple) {
      activity_.tuple = &tuple;
      executed_.add(1);
      output.execute(tuple);
      return !environment.isCancelled();
    });
  });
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
}

void Task::prepare(std::uint64_t checkpoint) {
  if (transactional_ == nullptr) return;
  call("prepare", [&] {
    std::string handle = transactional_->prepare(checkpoint);
    if (!handle.empty()) prepared_.push_back({checkpoint, std::move(handle)});
  });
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
  closeStreams("from close");
  if (started_) callEvenIfCancelled("close", [&] { unit_->close(); });
  callEvenIfCancelled("its destructor", [&] {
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
  const std::string stack = stackOfCurrentException();
  pb::Failure failure;
  failure.set_message(activity_.describeFault("threw", describeCurrentException(), stack));
  environment_.fail(std::move(failure));
}

std::uint64_t Task::emitted() const {
  std::uint64_t total = 0;
  for (const OutStream& stream : streams_) total += stream.emitted();
  return total;
}

std::string Task::resourcePath(std::string_view name) const {
  const auto found = environment_.setup.resources.find(name);
  if (found == environment_.setup.resources.end()) fail("there is no resource '{}'; add it with addResource", name);
  return found->second;
}

bool Task::sleepFor(std::chrono::nanoseconds duration) {
  constexpr Duration kForever = 24h * 365 * 100;
  chain_.outbox.flush();
  return chain_.inbox.sleepUntil(Clock::now() + std::min<Duration>(duration, kForever), isInput());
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
