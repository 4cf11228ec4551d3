#include "testing/driver.h"

#include <algorithm>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "client/package.h"
#include "control/failure.h"
#include "control/view.h"
#include "topology/guarantee.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {
namespace {

pb::Plan planFor(const TopologyBuilder& builder, const std::vector<std::string>& replaced, bool testsOneUnit) {
  Overrides overrides;
  overrides.config.put(std::string(settings::kMaxRestarts.key), settings::kMaxRestarts.most);
  overrides.testsOneUnit = testsOneUnit;
  pb::Plan plan = makePlan(builder, overrides);
  // So that any topology can be restarted with the state that it declares.
  if (!storesState(plan)) plan.set_guarantee(pb::AT_MOST_ONCE);
  for (const std::string& name : replaced) {
    if (!builder.unit(name).isInput) fail("only an input can be replaced, and '{}' is an output", name);
  }
  return plan;
}

}  // namespace

TestRun::Driver::Driver(const TopologyBuilder& builder, const std::vector<std::string>& replaced, bool testsOneUnit)
    : layout_(std::make_shared<Layout>(planFor(builder, replaced, testsOneUnit))),
      builder_(withStandIns(builder, replaced)),
      lifecycle_(layout_, freshStart(randomHex(kRunIdDigits))),
      printing_([this, original = std::cout.rdbuf()](std::string_view text) {
        const auto size = static_cast<std::streamsize>(text.size());
        if (currentActivity() == nullptr) return original->sputn(text.data(), size) == size;
        printed_ += text;
        return true;
      }) {
  manual_.onEmit = [this](const Tuple& tuple) {
    List& row = emitted_[{tuple.sourceUnit(), tuple.sourceStream()}].emplace_back();
    for (std::size_t field = 0; field < tuple.size(); ++field) row.push_back(tuple.getValue(field));
  };
  setup_.builder = &builder_;
  setup_.layout = layout_;
  setup_.workerOfTask.assign(layout_->taskCount(), 0);
  setup_.store = &store_;
  setup_.lateStore = &lateStore_;
  setup_.cache = &cache_;
  setup_.manual = &manual_;
  setup_.resources = findResources(builder);
  startAttempt();
}

TopologyBuilder TestRun::Driver::withStandIns(const TopologyBuilder& builder,
                                              const std::vector<std::string>& replaced) {
  TopologyBuilder copy(Mode::Local, builder.name());
  for (const UnitDefinition& unit : builder.units()) {
    UnitDefinition::Data data = unit.data();
    if (std::ranges::count(replaced, data.name) > 0) {
      data.make = TopologyBuilder::define<FedInput>({}, 1, FieldsDeclarer(), &answers_[data.name]).make;
    }
    copy.add(std::move(data));
  }
  return copy;
}

void TestRun::Driver::startAttempt() {
  lifecycle_.place(placeInOneWorker(*layout_));
  setup_.id.set_attempt(lifecycle_.record().attempt());
  setup_.briefing = lifecycle_.briefingFor(0);
  engine_.emplace(setup_, nullptr, wakeup_);
  settle();
}

void TestRun::Driver::settle() {
  constexpr int kMostRounds = 20000;
  for (int round = 0; round < kMostRounds; ++round) {
    bool moved = false;
    for (const auto& chain : engine_->chains()) moved |= chain->runUntilIdle();
    const pb::WorkerReport report = engine_->report();
    if (report.has_failure()) throw Error(report.failure().message());
    lifecycle_.onReport(0, report, now());
    const Lifecycle::Changes changes = lifecycle_.takeChanges();
    if (changes.record) store_.sweep(PieceSweep(lifecycle_.record()));
    if (changes.directives) engine_->apply(lifecycle_.directiveFor(0));
    if (!moved && !changes.directives) return;
  }
  fail("the topology does not come to rest: is a message failed and replayed for ever?");
}

bool TestRun::Driver::step() {
  const auto emittedByInputs = [&] {
    std::uint64_t total = 0;
    for (const auto& chain : engine_->chains()) total += chain->tasks().front()->emitted();
    return total;
  };
  const std::uint64_t before = emittedByInputs();
  for (const auto& chain : engine_->chains()) chain->allowOneCall(true);
  settle();
  for (const auto& chain : engine_->chains()) chain->allowOneCall(false);
  return emittedByInputs() != before;
}

std::optional<Time> TestRun::Driver::nextWake() const {
  std::optional<Time> next;
  for (const auto& chain : engine_->chains()) {
    if (chain->idleUntil() > now()) next = earlier(next, chain->idleUntil());
  }
  return next;
}

bool TestRun::Driver::advanceToNext(Time limit) {
  std::optional<Time> next = lifecycle_.nextDeadline();
  for (const auto& chain : engine_->chains()) next = earlier(next, chain->nextDeadline());
  if (!next || *next > limit) return false;
  setNow(*next);
  settle();
  return true;
}

void TestRun::Driver::advanceUntil(const std::function<bool()>& isDone, std::string_view waitingFor) {
  constexpr int kMostEvents = 100000;
  settle();
  for (int events = 0; !isDone(); ++events) {
    if (events == kMostEvents || !advanceToNext(Time::max()))
      fail("{} never comes: is a message left unanswered?", waitingFor);
  }
}

void TestRun::Driver::restart(bool takesCheckpoint) {
  if (lifecycle_.record().phase() != pb::RunRecord::RUNNING) fail("the topology has ended, so it cannot be restarted");
  const std::uint64_t before = lifecycle_.record().checkpoint().id();
  if (takesCheckpoint) lifecycle_.requestCheckpoint();
  advanceUntil([&] { return !takesCheckpoint || lifecycle_.record().checkpoint().id() > before; }, "the checkpoint");
  engine_.reset();
  lifecycle_.onGone(0, makeFailure(pb::Failure::LOSS, "the test restarted it"), now());
  startAttempt();
}

UnitId TestRun::Driver::unitNamed(std::string_view name) const {
  return layout_->unitNamed(builder_.unit(name).name).value();
}

Task& TestRun::Driver::task(std::string_view unit, int index) {
  const std::string name = fmt::format("{}-{}", builder_.unit(unit).name, index);
  for (const auto& chain : engine_->chains()) {
    for (const auto& task : chain->tasks()) {
      if (task->context().taskName() == name && task->unit() != nullptr) return *task;
    }
  }
  fail("task {} has ended, or there is none", name);
}

void TestRun::Driver::runInCallback(std::string_view unit, const std::function<void(StreamChannel&)>& action,
                                    int index) {
  task(unit, index).runInCallback(action);
  settle();
}

void TestRun::Driver::endInputs() {
  for (const auto& chain : engine_->chains()) {
    Task& head = *chain->tasks().front();
    if (layout_->unit(layout_->unitOf(head.id())).is_input() && !head.hasEnded())
      head.runInCallback(&StreamChannel::emitEnd);
  }
}

std::string TestRun::Driver::keptLate() {
  std::string lines;
  for (const std::string& object : lateObjectsOf(describeRun(lifecycle_))) lines += lateStore_.get(object);
  return lines;
}

const Answers& TestRun::Driver::answersOf(std::string_view input) const {
  const auto found = answers_.find(input);
  if (found == answers_.end()) fail("'{}' is not one of the replaced inputs", input);
  return found->second;
}

TupleRows TestRun::Driver::emitted(std::string_view unit, std::string_view stream) const {
  if (std::ranges::count(layout_->unit(unitNamed(unit)).streams(), stream, &pb::StreamPlan::name) == 0) {
    fail("unit '{}' has no stream '{}'", unit, stream);
  }
  const auto found = emitted_.find({std::string(unit), std::string(stream)});
  return found == emitted_.end() ? TupleRows() : found->second;
}

}  // namespace millrace
