#include <millrace/testing.h>

#include <atomic>

#include "tests/unit/in_process.h"

namespace millrace::test {
namespace {

using ::testing::SizeIs;

Timestamp at(int seconds) { return Timestamp(seconds * 1s); }

class Readings : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key", "value", "time"}); }
  void nextTuple() override {}
};

/// The inputs `a` and `b` into a sum by key.
class EventTimes : public ::testing::Test {
 protected:
  void begin(Window window, const EventTime& time = {"time"}) {
    for (const char* input : {"a", "b"}) builder_.setInput<Readings>(input).eventTime(time);
    builder_.filter("both", 1, [](const Tuple& /*tuple*/) { return true; }).shuffleGrouping("a").shuffleGrouping("b");
    builder_.window("sums", 2, "both", window.by({"key"}), {Aggregate::sum("value")});
    run_.emplace(builder_, std::vector<std::string>{"a", "b"});
  }
  void feed(const char* input, int seconds, const Value& value = 1) { run_->feed(input, {"k", value, at(seconds)}); }
  void feedBoth(int seconds) {
    feed("a", seconds);
    feed("b", seconds);
  }
  static List sum(int start, int end, const Value& value) { return {at(start), at(end), "k", value, at(end) - 1us}; }
  TupleRows sums() const { return run_->emitted("sums"); }

  TopologyBuilder builder_{Mode::Local, "time"};
  std::optional<TestRun> run_;
};

TEST_F(EventTimes, WindowClosesWhenTheSlowestInputHasPassedItsDisorder) {
  begin(Window::tumbling(10s).on("time"), {"time", 2s});
  feed("a", 5);
  feed("a", 30);
  feed("b", 11);
  feed("b", 9);
  EXPECT_THAT(sums(), IsEmpty());
  feed("b", 12);
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 2)));
}

TEST_F(EventTimes, EndInTheMiddleOfAWindowEmitsItOnceAndARestartDoesNot) {
  begin(Window::tumbling(10s).on("time"));
  feedBoth(5);
  run_->restart();
  EXPECT_THAT(sums(), IsEmpty());
  run_->finish();
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 2)));
}

TEST_F(EventTimes, IdleInputStopsHoldingWindowsBackButNotWhileItIsPaused) {
  begin(Window::tumbling(10s).on("time"));
  feed("a", 5);
  run_->pause();
  run_->advance(1min);
  run_->resume();
  run_->advance(3s);
  feed("a", 15);
  EXPECT_THAT(sums(), IsEmpty());
  run_->advance(3s);
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 1)));
}

class OneReading : public Readings {
 public:
  void declareState(StateDeclarer& state) override { state.bounded(); }
  void nextTuple() override {
    channel().emit("k", 1, at(5));
    channel().emitEnd();
  }
};

TEST_F(EventTimes, InputThatHasEndedDoesNotMakeAnIdleOnesTuplesLate) {
  builder_.setInput<OneReading>("a");
  builder_.setInput<Readings>("b").eventTime({"time"});
  builder_.filter("both", 1, [](const Tuple& /*tuple*/) { return true; }).shuffleGrouping("a").shuffleGrouping("b");
  builder_.window("sums", 1, "both", Window::tumbling(10s).on("time").by({"key"}), {Aggregate::sum("value")});
  run_.emplace(builder_, std::vector<std::string>{"b"});
  run_->advance(1min);
  run_->run();
  run_->advance(1min);
  feed("b", 6);
  feed("b", 10);
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 2)));
  EXPECT_EQ(run_->metric("sums", "late"), 0);
}

TEST_F(EventTimes, EndlessTableWithoutTimeDoesNotKeepAnEndedStreamsWindowsOpen) {
  builder_.setInput<OneReading>("a");
  builder_.setInput<Readings>("b").withoutEventTime();
  builder_.joinTable("both", 1, {"a", {"key"}}, {"b", {"key"}});
  builder_.window("sums", 1, "both", Window::tumbling(10s).on("time").by({"key"}), {Aggregate::sum("value")});
  run_.emplace(builder_, std::vector<std::string>{"b"});
  run_->run();
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 1)));
}

TEST_F(EventTimes, LateTuplesAreKeptWholeAndOnceThroughRestarts) {
  begin(Window::tumbling(10s).on("time"));
  feedBoth(5);
  feedBoth(10);
  feed("a", 6, 100);
  run_->restart();
  feed("b", 7, 200);
  run_->crash();
  feed("b", 8, 300);
  run_->finish();
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 2), sum(10, 20, 2)));
  EXPECT_THAT(
      linesOf(run_->keptLate()),
      ElementsAre(
          R"({"unit":"sums","watermark":"1970-01-01T00:00:10Z","tuple":{"key":"k","value":100,"time":"1970-01-01T00:00:06Z"}})",
          HasSubstr("300")));
  EXPECT_EQ(run_->metric("sums", "late"), 2);
}

TEST_F(EventTimes, TuplesFromAnInputThatWasIdleAreNotCombinedIfTheyMayBeLate) {
  builder_.setInput<Readings>("a", 2).eventTime({"time"});
  builder_.window("sums", 1, "a", Window::tumbling(10s).on("time").by({"key"}), {Aggregate::sum("value")});
  builder_.forEach("too_late", 1, [](const Tuple& /*tuple*/) {}).shuffleGrouping("sums", kLateTuples);
  run_.emplace(builder_, std::vector<std::string>{"a"});
  const auto feedTask = [&](int task, int seconds) { run_->feedTask("a", task, {"k", 1, at(seconds)}); };
  feedTask(1, 1);
  run_->advance(6s);
  feedTask(0, 25);
  for (const int seconds : {2, 3, 26, 27}) feedTask(1, seconds);
  run_->finish();
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 1), sum(20, 30, 3)));
  EXPECT_THAT(run_->emitted("sums", kLateTuples), ElementsAre(List{"k", 1, at(2)}, List{"k", 1, at(3)}));
  EXPECT_EQ(run_->keptLate(), "");
  EXPECT_THAT(run_->emitted("sums-combine", "combined"), SizeIs(2));
}

TEST_F(EventTimes, TupleThatMissedSomeSlidingWindowsCountsInTheOthers) {
  begin(Window::sliding(8s, 1s).on("time"));
  for (int seconds = 0; seconds <= 8; ++seconds) feedBoth(seconds);
  feed("a", 2, 100);
  run_->finish();
  EXPECT_THAT(sums(), ::testing::IsSupersetOf({sum(0, 8, 16), sum(1, 9, 116), sum(2, 10, 114), sum(3, 11, 12)}));
  EXPECT_EQ(run_->metric("sums", "partly-late"), 1);
}

TEST_F(EventTimes, ProcessingTimeWindowClosesOnTimeInSilence) {
  begin(Window::tumbling(10s).onProcessingTime());
  run_->advance(3s);
  feed("a", 1000);
  run_->advance(7s - 1us);
  EXPECT_THAT(sums(), IsEmpty());
  run_->advance(1us);
  EXPECT_THAT(sums(), ElementsAre(sum(0, 10, 1)));
}

TEST_F(EventTimes, SumsAreExactOrAnError) {
  begin(Window::tumbling(1s).on("time"));
  for (const double value : {1e100, 1.0, -1e100}) feed("a", 0, value);
  for (const std::int64_t value : {INT64_MAX, INT64_MAX, -INT64_MAX}) feed("a", 1, value);
  feed("a", 2, nullptr);
  feed("a", 3, INT64_MAX);
  feedBoth(3);
  EXPECT_THAT(sums(), ElementsAre(sum(0, 1, 1.0), sum(1, 2, INT64_MAX), sum(2, 3, nullptr)));
  EXPECT_THAT(errorOf([&] { run_->finish(); }), HasSubstr("the sum of value does not fit"));
}

TEST_F(EventTimes, MistakesAreNamedAtSubmit) {
  builder_.setInput<Readings>("a");
  builder_.window("sums", 1, "a", Window::tumbling(1s).on("time"), {Aggregate::count()});
  EXPECT_THAT(problemsOf(builder_), HasSubstr("input 'a' may never end"));
  builder_.window("field", 1, "a", Window::tumbling(1s).on("time"), {Aggregate::sum("price")});
  builder_.window("clock", 1, "a", Window::tumbling(1s), {Aggregate::count()});
  builder_.window("twice", 1, "a", Window::tumblingCount(5), {Aggregate::sum("value"), Aggregate::sum("time")});
  builder_.window("again", 1, "sums", Window::tumbling(1s).on("window_start"), {Aggregate::count()});
  builder_.joinByInterval("join", 1, {"a", {"key"}, "time"}, {"sums", {"count"}}, 0s, 1s);
  EXPECT_THAT(problemsOf(builder_),
              AllOf(HasSubstr("unit 'field' needs the field 'price', but its tuples have key, value, time"),
                    HasSubstr("needs one of .on"), HasSubstr("use 'window_time'"), HasSubstr("two fields named 'sum'"),
                    HasSubstr("unit 'join' needs the time field of 'sums'")));
}

TEST_F(EventTimes, EventTimeMustBeATimestamp) {
  begin(Window::tumbling(1s).on("time"));
  EXPECT_THAT(errorOf([&] { run_->feed("a", {"k", 1, 17}); }), HasSubstr("the field 'time', is int 17"));
}

/// Sets a timer for each tuple's time, or cancels it for a negative value. With 2, each timer sets the next up to 45 s,
/// and with 4 for ever.
class Alarms : public IOutput {
 public:
  explicit Alarms(TimeDomain domain) : timers_(domain) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"key", "value", "time", "early"}); }
  void declareState(StateDeclarer& state) override {
    state.keyed("values", values_);
    state.timers("timers", timers_);
  }
  void execute(const Tuple& tuple) override {
    if (tuple.getInt(1) < 0) return timers_.cancel(tuple.getTimestamp(2));
    values_.value() = tuple.getInt(1);
    timers_.set(tuple.getTimestamp(2));
  }
  void onTimer(const Tuple& key, const Timer& timer) override {
    if (values_.value() == 4) return timers_.set(timer.time + 1s);
    channel().emit(key.getValue("key"), values_.value(), timer.time, timer.isEarly);
    if (values_.value() == 2 && timer.time < at(45)) timers_.set(timer.time + 20s);
  }

 private:
  KeyedValue<std::int64_t> values_;
  Timers timers_;
};

class KeyedTimers : public ::testing::TestWithParam<TimeDomain> {};
INSTANTIATE_TEST_SUITE_P(, KeyedTimers, ::testing::Values(TimeDomain::Event, TimeDomain::Processing),
                         [](const auto& domain) { return domain.param == TimeDomain::Event ? "Event" : "Processing"; });

TEST_P(KeyedTimers, FireOnceInOrderWithTheirKeysStateThroughARestart) {
  UnitTest<Alarms> test({{"key", "value", "time"}, {0}}, GetParam());
  const std::string longKey(40, 'x');
  for (const List& row : TupleRows{
           {longKey, 1, at(7)}, {"b", 2, at(5)}, {"b", 2, at(5)}, {"c", 3, at(6)}, {"c", -1, at(6)}, {"c", 3, at(30)}})
    test.execute(row);
  test.restart();
  GetParam() == TimeDomain::Event ? test.advanceWatermark(at(8)) : test.advance(8s);
  EXPECT_THAT(test.emitted(), ElementsAre(List{"b", 2, at(5), false}, List{longKey, 1, at(7), false}));
  test.restart();
  test.finish();
  const TupleRows fired = test.emitted();
  TupleRows expected{{"b", 2, at(25), true}, {"c", 3, at(30), true}};
  if (GetParam() == TimeDomain::Event) expected.push_back({"b", 2, at(45), true});
  EXPECT_EQ(TupleRows(fired.begin() + 2, fired.end()), expected);
}

TEST_P(KeyedTimers, OneThatRepeatsForEverDoesNotHangTheEnd) {
  UnitTest<Alarms> test({{"key", "value", "time"}, {0}}, GetParam());
  test.execute({"a", 4, at(5)});
  if (GetParam() == TimeDomain::Processing) {
    EXPECT_NO_THROW(test.finish());
  } else {
    EXPECT_THAT(errorOf([&] { test.finish(); }), HasSubstr("stop if timer.isEarly"));
  }
}

class Visits : public IOutput {
 public:
  explicit Visits(TimeDomain domain) : visits(10s, domain), domain_(domain) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"visits"}); }
  void declareState(StateDeclarer& state) override { state.keyed("visits", visits); }
  void execute(const Tuple& tuple) override {
    channel().emit(++(domain_ == TimeDomain::Event ? visits.value(tuple.getTimestamp(1)) : visits.value()));
  }

  ExpiringValue<int> visits;

 private:
  TimeDomain domain_;
};

TEST_P(KeyedTimers, ExpiryErasesKeysThatWereNotWrittenForTheirLifetime) {
  UnitTest<Visits> test({{"key", "time"}, {0}}, GetParam());
  int now = 0;
  const auto moveTo = [&](int seconds) {
    GetParam() == TimeDomain::Event ? test.advanceWatermark(at(seconds)) : test.advance((seconds - now) * 1s);
    now = seconds;
  };
  for (const char* key : {"a", "b"}) test.execute({key, at(now)});
  moveTo(8);
  test.execute({"a", at(now)});
  test.restart();
  moveTo(11);
  EXPECT_EQ(test.unit().visits.size(), 1);
  for (const char* key : {"a", "b"}) test.execute({key, at(now)});
  EXPECT_EQ(test.emitted(), (TupleRows{{1}, {1}, {2}, {3}, {1}}));
  moveTo(22);
  EXPECT_EQ(test.unit().visits.size(), 0);
}

/// Emits `count` tuples a millisecond of event time apart, after `gate` lets it.
class Counting : public Readings {
 public:
  Counting(std::int64_t count, std::int64_t keys, std::function<bool(std::int64_t)> gate)
      : count_(count), keys_(keys), gate_(std::move(gate)) {}
  void nextTuple() override {
    if (next_ == count_) return channel().emitEnd();
    if (!gate_(next_)) return;
    channel().emit(next_ % keys_, 1, Timestamp(next_ * 1ms));
    ++next_;
  }

 private:
  const std::int64_t count_;
  const std::int64_t keys_;
  const std::function<bool(std::int64_t)> gate_;
  std::int64_t next_ = 0;
};

TEST_F(EventTimes, FastInputWaitsForASlowOne) {
  constexpr std::int64_t kTuples = 2000000;
  std::atomic<std::int64_t> slow = 0;
  std::atomic<std::int64_t> fast = 0;
  std::int64_t greatestLead = 0;
  const auto runFast = [&](std::int64_t next) {
    greatestLead = std::max(greatestLead, (fast = next) - slow);
    return true;
  };
  // It moves only when the other has stood still, or has ended.
  const auto trail = [&, seen = std::int64_t{0}](std::int64_t next) mutable {
    slow = next;
    return next < seen || (std::exchange(seen, fast) == fast && fast > 0);
  };
  builder_.setInput<Counting>("a", 1, kTuples, 1000, runFast).eventTime({"time", 0s, 0s});
  builder_.setInput<Counting>("b", 1, kTuples, 1000, trail).eventTime({"time", 0s, 0s});
  builder_.joinByInterval("pairs", 1, {"a", {"key"}, "time"}, {"b", {"key"}, "time"}, 1ms, 2ms);
  EXPECT_EQ(problemsOf(builder_), "");
  EXPECT_LT(greatestLead, kTuples / 2);
}

class BoundedCounting : public Counting {
 public:
  using Counting::Counting;
  void declareState(StateDeclarer& state) override { state.bounded(); }
};

TEST_F(EventTimes, LargeTableWithEventTimeDoesNotWaitForTheStreamThatWaitsForIt) {
  constexpr std::int64_t kTuples = 600000;
  const auto always = [](std::int64_t /*next*/) { return true; };
  std::int64_t joined = 0;
  for (const char* input : {"a", "b"})
    builder_.setInput<BoundedCounting>(input, 1, kTuples, 1000, always).eventTime({"time", 0s, 0s});
  builder_.joinTable("both", 1, {"a", {"key"}}, {"b", {"key"}});
  builder_.window("counts", 1, "both", Window::tumbling(1s).on("time"), {Aggregate::count()});
  builder_.forEach("total", 1, [&](const Tuple& row) { joined += row.getInt("count"); }).shuffleGrouping("counts");
  EXPECT_EQ(problemsOf(builder_), "");
  EXPECT_EQ(joined, kTuples);
}

TEST_F(EventTimes, CombiningSwitchesItselfOffWhenKeysDoNotRepeat) {
  constexpr std::int64_t kTuples = 300000;
  for (const std::int64_t keys : {std::int64_t{100}, kTuples}) {
    std::map<std::string, std::int64_t> sent;
    TopologyBuilder builder(Mode::Local, "combining");
    builder.setInput<Counting>("a", 1, kTuples, keys, [](std::int64_t /*next*/) { return true; }).eventTime({"time"});
    builder.window("sums", 2, "a", Window::tumbling(1h).on("time").by({"key"}), {Aggregate::count()});
    builder.forEach("spy", 1, [&](const Tuple& tuple) { ++sent[tuple.sourceStream()]; })
        .shuffleGrouping("sums-combine")
        .shuffleGrouping("sums-combine", "combined");
    ASSERT_EQ(problemsOf(builder), "");
    EXPECT_LT(sent["combined"], keys == kTuples ? kTuples / 4 : kTuples / 20);
    EXPECT_EQ(sent["default"], keys == kTuples ? kTuples - sent["combined"] : 0);
  }
}

}  // namespace
}  // namespace millrace::test
