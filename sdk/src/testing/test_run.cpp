#include <algorithm>

#include "base/fail.h"
#include "testing/driver.h"
#include "topology/declarations.h"

namespace millrace {
namespace {

TopologyBuilder surround(const UnitDefinition::Data& definition, const std::vector<std::string>& fields,
                         const std::vector<int>& keys) {
  TopologyBuilder builder(Mode::Local, "test");
  UnitDefinition& unit = builder.add(definition);
  if (!definition.isInput) {
    if (fields.empty())
      fail("give the fields of the tuples that the output gets: UnitTest<...> test({{.fields = {{\"name\"}}}})");
    FieldsDeclarer source;
    source.declare(fields, keys);
    builder.setInput<FedInput>("source", 1, source, nullptr).eventTime({.idleAfter = {}});
    unit.fieldsGrouping("source");
  }
  const std::unique_ptr<IUnit> instance = definition.make();
  settleOptions(*instance, definition.config);
  const Declarations declared(*instance);
  FieldsDeclarer streams = declared.fields;
  if (streams.fromSources())
    declared.fields.fromSources()({{"source", std::string(kDefaultStream), "unit", Grouping::Fields, fields, {}, keys}},
                                  streams);
  if (streams.declarations().empty()) return builder;
  UnitDefinition& sink = builder.setOutput<TestSink>("sink", 1, definition.isInput);
  for (const FieldsDeclarer::Declaration& stream : streams.declarations()) {
    stream.isDirect ? sink.directGrouping("unit", stream.stream) : sink.globalGrouping("unit", stream.stream);
  }
  return builder;
}

}  // namespace

TestRun::TestRun(const TopologyBuilder& builder, const std::vector<std::string>& replaced)
    : driver_(std::make_unique<Driver>(builder, replaced, false)) {}

TestRun::TestRun(const UnitDefinition::Data& definition, const std::vector<std::string>& fields,
                 const std::vector<int>& keys)
    : driver_(std::make_unique<Driver>(surround(definition, fields, keys),
                                       std::vector<std::string>(definition.isInput ? 0 : 1, "source"), true)) {}

TestRun::~TestRun() = default;

void TestRun::feed(std::string_view input, const List& values, std::string_view stream) {
  feedTask(input, 0, values, stream);
}

void TestRun::feedTask(std::string_view input, int index, const List& values, std::string_view stream) {
  driver_->runInCallback(input, [&](StreamChannel& out) { out.stream(stream).emitValues(values); }, index);
}

void TestRun::feedWithId(std::string_view input, const MessageId& id, const List& values, std::string_view stream) {
  driver_->runInCallback(input, [&](StreamChannel& out) { out.stream(stream).withId(id).emitValues(values); });
}

void TestRun::feedWatermark(std::string_view input, Timestamp watermark) {
  driver_->runInCallback(input, [&](StreamChannel& out) { out.emitWatermark(watermark); });
}

std::string TestRun::keptLate() const { return driver_->keptLate(); }

void TestRun::answer(std::size_t index, bool isAck) {
  const std::vector<OwnedTuple>& held = unit<TestSink>("sink").held;
  if (index >= held.size()) fail("there is no tuple {} to answer: the input has emitted {}", index, held.size());
  driver_->runInCallback("sink", [&](StreamChannel& out) { isAck ? out.ack(held[index]) : out.fail(held[index]); });
}

void TestRun::step(int calls) {
  for (int call = 0; call < calls; ++call) driver_->step();
}

void TestRun::run() {
  constexpr int kMostCalls = 1000000;
  constexpr int kDryCalls = 16;
  for (int calls = 0, dry = 0; dry < kDryCalls; ++calls) {
    if (calls == kMostCalls) fail("an input still emits after {} calls of nextTuple; use step", calls);
    if (const std::optional<Time> wake = driver_->nextWake()) advance(*wake - driver_->now());
    dry = driver_->step() ? 0 : dry + 1;
  }
}

void TestRun::advance(std::chrono::nanoseconds duration) {
  const Time goal = driver_->now() + std::min<Duration>(duration, kLongestWait);
  while (driver_->advanceToNext(goal)) {
  }
  driver_->setNow(goal);
}

void TestRun::pause() {
  driver_->lifecycle().pause(true);
  driver_->settle();
}

void TestRun::resume() {
  driver_->lifecycle().pause(false);
  driver_->settle();
}

void TestRun::crash() { driver_->restart(false); }
void TestRun::restart() { driver_->restart(true); }

void TestRun::finish() {
  driver_->endInputs();
  driver_->advanceUntil([&] { return driver_->lifecycle().record().phase() == pb::RunRecord::STOPPING; }, "the end");
}

TupleRows TestRun::emitted(std::string_view unit, std::string_view stream) const {
  return driver_->emitted(unit, stream);
}
const std::string& TestRun::printed() const { return driver_->printed(); }
const List& TestRun::acked(std::string_view input) const { return driver_->answersOf(input).acked; }
const List& TestRun::failed(std::string_view input) const { return driver_->answersOf(input).failed; }
IUnit& TestRun::findUnit(std::string_view name, int index) { return *driver_->task(name, index).unit(); }

std::optional<std::string> TestRun::getPublicCache(std::string_view key) { return driver_->cache().get(key); }
void TestRun::setPublicCache(std::string_view key, std::string_view value) { driver_->cache().set(key, value); }

double TestRun::metric(std::string_view unit, std::string_view name) const {
  const pb::UnitCounters counters = driver_->lifecycle().counters().at(driver_->unitNamed(unit));
  const auto metric = std::ranges::find(counters.own(), name, &pb::Metric::name);
  if (metric == counters.own().end()) {
    const std::map<std::string_view, std::uint64_t> builtIn{
        {"emitted", counters.emitted()}, {"executed", counters.executed()},   {"acked", counters.acked()},
        {"failed", counters.failed()},   {"timed_out", counters.timed_out()}, {"late", counters.late()}};
    if (!builtIn.contains(name)) fail("unit '{}' has no metric '{}'", unit, name);
    return static_cast<double>(builtIn.at(name));
  }
  return metric->kind() == pb::Metric::GAUGE ? metric->sum() : static_cast<double>(metric->count());
}

}  // namespace millrace
