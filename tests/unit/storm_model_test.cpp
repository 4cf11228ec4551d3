#include <millrace/testing.h>

#include "master/sqlite_store.h"
#include "master/stored_cache.h"
#include "metrics/task_metrics.h"
#include "metrics/totals.h"
#include "tests/unit/in_process.h"
#include "topology/planner.h"

namespace millrace::test {
namespace {

/// Emits "a", "b" and "c" with themselves as ids, then ends; and writes down what it hears.
class Letters : public IInput {
 public:
  explicit Letters(bool canReplay = false) : canReplay_(canReplay) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"letter"}); }
  void declareState(StateDeclarer& state) override {
    canReplay_ ? state.position("next", next_) : state.member("next", next_);
    state.reliable();
  }
  void nextTuple() override {
    if (next_ > 'c') return channel().emitEnd();
    channel().withId(std::string(1, next_)).emit(next_);
    ++next_;
  }
  void ack(const MessageId& id) override { std::cout << "ack " << id.asString() << '\n'; }
  void fail(const MessageId& id) override {
    std::cout << "fail " << id.asString() << '\n';
    channel().withId(id).emit(id);
  }
  void end() override { std::cout << "end\n"; }

 private:
  bool canReplay_;
  char next_ = 'a';
};

TEST(Acks, InputEndsAfterItsLastAckAndMayReplayUntilThen) {
  UnitTest<Letters> test;
  test.run();
  test.ack(0);
  test.fail(2);
  test.advance(29s);
  EXPECT_EQ(test.printed(), "ack a\nfail c\n");
  test.ack(3);
  test.advance(10s);
  EXPECT_EQ(test.emitted(), (TupleRows{{"a"}, {"b"}, {"c"}, {"c"}, {"b"}}));
  test.ack(1);
  EXPECT_EQ(test.printed(), "ack a\nfail c\nack c\nfail b\n") << "a late ack counted";
  test.ack(4);
  EXPECT_EQ(test.printed(), "ack a\nfail c\nack c\nfail b\nack b\nend\n");
}

TEST(Acks, UnansweredMessagesFailAfterARestart) {
  UnitTest<Letters> test;
  test.step(2);
  test.ack(0);
  test.restart();
  EXPECT_EQ(test.printed(), "ack a\nfail b\n");
}

/// Joins tuples in pairs, and acks them at its next tick.
class Pairs : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"pair"}); }
  void declareState(StateDeclarer& /*state*/) override {}
  bool acksManually() const override { return true; }
  void execute(const Tuple& tuple) override {
    held_.push_back(tuple.copy());
    if (held_.size() % 2 == 0) channel().anchoredTo(held_[held_.size() - 2], tuple).emit(held_.size() / 2);
  }
  void tick() override {
    for (const Tuple& tuple : std::exchange(held_, {})) channel().ack(tuple);
  }

 private:
  std::vector<OwnedTuple> held_;
};

TEST(Acks, TupleWithSeveralAnchorsAnswersForAllAndAcksMayBeDelayed) {
  TopologyBuilder builder(Mode::Local, "pairs");
  builder.setInput<Letters>("source");
  builder.setOutput<Pairs>("pairs").shuffleGrouping("source").tickEvery(5s);
  builder
      .flatMap("judge", 1, {"unused"},
               [](const Tuple& tuple, StreamChannel& out) {
                 if (tuple.getInt(0) == 2) out.fail(tuple);
               })
      .shuffleGrouping("pairs");
  TestRun test(builder, {"source"});
  for (const int id : {1, 2, 3, 4}) test.feedWithId("source", id, {"x"});
  EXPECT_EQ(test.failed("source"), (List{3, 4}));
  EXPECT_THAT(test.acked("source"), IsEmpty());
  test.advance(5s);
  EXPECT_EQ(test.acked("source"), (List{1, 2}));
}

TEST(Acks, ExactlyOnceCheckpointLetsTuplesFlowAndRemembersWhichMessagesFailed) {
  UnitTest<Letters> test({}, true);
  test.step(2);
  test.advance(1500ms);
  test.step();
  EXPECT_EQ(test.emitted(), (TupleRows{{"a"}, {"b"}, {"c"}})) << "the checkpoint held up the input";
  test.ack(0);
  test.fail(1);
  // The checkpoint is whole now. It is from before "c" and the replay of "b".
  test.crash();
  test.step();
  EXPECT_EQ(test.printed(), "ack a\nfail b\nfail b\nack a\n");
  EXPECT_EQ(test.emitted(), (TupleRows{{"a"}, {"b"}, {"c"}, {"b"}, {"b"}, {"c"}}));
}

TEST(TestKit, SaysWhenReplaysNeverEnd) {
  TopologyBuilder builder(Mode::Local, "endless");
  builder.setInput<Letters>("source");
  builder.flatMap("judge", 1, {"unused"}, [](const Tuple& tuple, StreamChannel& out) { out.fail(tuple); })
      .localOrShuffleGrouping("source");
  EXPECT_THAT(errorOf([&] { TestRun(builder).step(); }), HasSubstr("does not come to rest"));
}

class Count : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word", "count", "at"}); }
  void declareState(StateDeclarer& state) override { state.keyed("counts", counts_); }
  void toOutput(StreamChannel& out) override { out.addOutputTo<Sink>(); }
  void execute(const Tuple& /*tuple*/) override {
    ++counts_.value();
    context().counter("words").add();
  }
  void tick() override {
    counts_.forEach([this](const Tuple& key, int count) { channel().emit(key.getString(0), count, context().now()); });
  }

 private:
  KeyedValue<int> counts_;
};

TEST(TestKit, DrivesOneUnitWithAManualClockThroughARestart) {
  UnitTest<Count> test({.fields = {"word"}, .tickPeriod = 1h});
  test.executeWithId(1, {"one"});
  EXPECT_THAT(test.acked(), IsEmpty()) << "the count is in no checkpoint yet";
  test.advance(1s);
  EXPECT_EQ(test.acked(), List{1});
  test.restart();
  test.execute({"one"});
  test.advance(2h);
  EXPECT_EQ(test.emitted(), (TupleRows{{"one", 2, Timestamp(1h + 1s)}, {"one", 2, Timestamp(2h + 1s)}}));
  EXPECT_EQ(test.metric("words"), 2);
  EXPECT_EQ(test.metric("emitted"), 2);
  test.setPublicCache("key", "value");
  EXPECT_EQ(test.getPublicCache("key"), "value");
  EXPECT_THAT(errorOf([&] { test.execute({1, 2}); }), HasSubstr("a tuple of 2 values"));
}

TEST(TestKit, RunsATopologyOfLambdasToItsFiles) {
  const TempDir dir;
  writeFile(dir / "text", "to be\nor not\n");
  TopologyBuilder builder(Mode::Local, "lambdas");
  builder.setInput<LineInput>("lines", 1, dir / "text");
  builder
      .map("measure", 1, {"word", "size"},
           [](const Tuple& tuple) { return std::pair(tuple.getString(0), tuple.getString(0).size()); })
      .shuffleGrouping("kept");
  builder.filter("kept", 1, [](const Tuple& tuple) { return tuple.getString("word") != "be"; })
      .shuffleGrouping("split");
  builder
      .flatMap("split", 1, {"word"},
               [](const Tuple& tuple, StreamChannel& out) {
                 forEachWord(tuple.getString(0), [&](std::string_view word) { out.emit(word); });
               })
      .localOrShuffleGrouping("lines");
  builder.setOutput<FileOutput>("files", 1, dir / "out").shuffleGrouping("measure");
  EXPECT_EQ(makePlan(builder, {}).guarantee(), pb::EXACTLY_ONCE);
  builder.forEach("print", 1, [seen = 0](const Tuple&) mutable { std::cout << ++seen << '\n'; })
      .shuffleGrouping("kept");
  EXPECT_THAT(makePlan(builder, {}).guarantee_limit(), HasSubstr("output 'print' declares no state"));

  TestRun test(builder);
  test.pause();
  test.run();
  EXPECT_THAT(test.emitted("lines"), IsEmpty());
  test.resume();
  test.run();
  test.finish();
  EXPECT_EQ(test.printed(), "1\n2\n3\n");
  EXPECT_THAT(readParts(dir / "out"), ElementsAre("not\t3", "or\t2", "to\t2"));
}

/// Does with each tuple what a test tells it.
class Puppet : public IOutput {
 public:
  using Act = std::function<void(const Tuple&, StreamChannel&, TaskContext&)>;
  Puppet(Act act, bool isManual) : act_(std::move(act)), isManual_(isManual) {}
  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declare({"value"});
    declarer.declareDirectStream("direct", {"value"});
  }
  bool acksManually() const override { return isManual_; }
  void execute(const Tuple& tuple) override { act_(tuple, channel(), context()); }

 private:
  Act act_;
  bool isManual_;
};

/// The error of `act` on two tuples, which must be the same whether they are tracked or not.
std::string errorOfActing(const Puppet::Act& act, bool isManual = false) {
  const auto attempt = [&](bool isTracked) {
    const std::string error = errorOf([&] {
      UnitTest<Puppet> test({.fields = {"value"}}, act, isManual);
      for (const int value : {1, 2}) isTracked ? test.executeWithId(value, {value}) : test.execute({value});
    });
    return error.substr(0, error.find('\n'));
  };
  const std::string tracked = attempt(true);
  EXPECT_EQ(attempt(false) == "(no error)", tracked == "(no error)") << tracked;
  return tracked;
}

TEST(Misuse, OfStreamsIsAClearError) {
  EXPECT_THAT(errorOfActing([](auto&, auto& out, auto&) { out.stream("direct").emit(1); }),
              HasSubstr("the stream is direct, so use emitDirect"));
  EXPECT_THAT(errorOfActing([](auto&, auto& out, auto&) { out.emitDirect(3, 1); }),
              HasSubstr("declare it with declareDirectStream"));
  for (const int task : {0, 1, 4, -5}) {
    EXPECT_THAT(errorOfActing([&](auto&, auto& out, auto&) { out.stream("direct").emitDirect(task, 1); }),
                HasSubstr("which does not read it"));
  }
  EXPECT_THAT(errorOfActing([](auto&, auto& out, auto&) { out.withId(1).emit(1); }),
              HasSubstr("only an input can emit with a message id"));
  EXPECT_THAT(errorOfActing([](auto&, auto&, auto& context) { context.taskIdsOf("nobody"); }),
              HasSubstr("no unit 'nobody'"));
}

TEST(Misuse, OfAcksIsAClearError) {
  const auto ackTwice = [](const Tuple& tuple, StreamChannel& out, TaskContext&) {
    out.ack(tuple);
    out.fail(tuple);
  };
  for (const bool isManual : {false, true})
    EXPECT_THAT(errorOfActing(ackTwice, isManual), HasSubstr("already acked or failed"));
  const auto anchorLate = [](const Tuple& tuple, StreamChannel& out, TaskContext&) {
    out.ack(tuple.copy());
    out.anchoredTo(tuple).emit(1);
  };
  EXPECT_THAT(errorOfActing(anchorLate, true), HasSubstr("cannot anchor to the tuple (value=1)"));

  OwnedTuple foreign;
  TopologyBuilder builder(Mode::Local, "foreign");
  builder.setInput<Letters>("source");
  builder.forEach("first", 1, [&](const Tuple& tuple) { foreign = tuple.copy(); }).localOrShuffleGrouping("source");
  builder.flatMap("second", 1, {"unused"}, [&](const Tuple&, StreamChannel& out) { out.ack(foreign); })
      .shuffleGrouping("source");
  EXPECT_THAT(errorOf([&] { TestRun(builder).step(); }), HasSubstr("this task did not receive it"));
}

TEST(Misuse, OfDirectStreamsAndTicksIsFoundAtSubmit) {
  TopologyBuilder builder(Mode::Local, "wrong");
  builder.setInput<Letters>("source");
  builder.setOutput<Puppet>("puppet", 1, nullptr, false).directGrouping("source").tickEvery(0s);
  builder.filter("mixed", 1, [](const Tuple&) { return true; })
      .shuffleGrouping("puppet", "direct")
      .shuffleGrouping("source");
  EXPECT_THAT(problemsOf(builder),
              AllOf(HasSubstr("is not declared direct"), HasSubstr("must read it with a direct grouping"),
                    HasSubstr("tick period above 0"), HasSubstr("passes on tuples with the fields value")));
}

TEST(Context, DescribesTheGraph) {
  const auto look = [](const Tuple& tuple, StreamChannel&, TaskContext& context) {
    EXPECT_EQ(std::tuple(context.taskId(), tuple.sourceTask(), context.taskIdsOf("sink")),
              std::tuple(2, 1, std::vector{3}));
    const std::vector<EdgeInfo> consumers = context.consumers();
    ASSERT_EQ(consumers.size(), 2);
    EXPECT_EQ(std::tuple(consumers[1].stream, consumers[1].toUnit, consumers[1].grouping),
              std::tuple("direct", "sink", Grouping::Direct));
    EXPECT_THAT(context.sources().at(0).keys, ElementsAre("value"));
    context.counter("one");
    context.gauge("one");
  };
  EXPECT_THAT(errorOfActing(look), HasSubstr("the metric 'one' is already of another kind"));
}

TEST(Metrics, HistogramsOfSeveralTasksMergeIntoQuantilesWithinSevenPercent) {
  pb::UnitCounters total;
  for (const double scale : {1e-6, 1e6}) {
    TaskMetrics metrics({});
    for (int value = 1; value <= 1000; ++value) metrics.own<Histogram>("sizes").record(value * scale);
    addCounters(total, metrics.collect(0, false));
  }
  EXPECT_NEAR(quantileOf(total.own(0), 0.25), 500e-6, 35e-6);
  EXPECT_NEAR(quantileOf(total.own(0), 0.95), 900e6, 63e6);
  EXPECT_EQ(total.own(0).max(), 1e9);
}

TEST(Cache, RepeatedWriteTakesEffectOnceAndLimitsHold) {
  const TempDir dir;
  Database database(dir / "master.db");
  SqliteStore store(database);
  pb::CacheRequest claim;
  claim.set_client("first");
  claim.set_key("key");
  claim.set_value("mine");
  claim.set_write(true);
  claim.set_compare(true);
  EXPECT_TRUE(StoredCache(store).apply(claim, 1).written());
  StoredCache cache(store);
  EXPECT_TRUE(cache.apply(claim, 1).written());
  EXPECT_FALSE(cache.apply(claim, 2).written());

  MemoryCache memory;
  claim.set_value(std::string(limits::kCacheValueBytes + 1, 'x'));
  EXPECT_THAT(errorOf([&] { memory.apply(claim); }), HasSubstr("limit is 1 MiB"));
  claim.mutable_value()->pop_back();
  int written = 0;
  EXPECT_THAT(errorOf([&] {
                for (; written < 100; ++written) {
                  claim.set_key(std::to_string(written));
                  memory.apply(claim);
                }
              }),
              HasSubstr("the public cache is full"));
  EXPECT_EQ(written, 63);
}

}  // namespace
}  // namespace millrace::test
