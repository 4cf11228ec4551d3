#include "client/package.h"

#include "tests/unit/in_process.h"
#include "topology/layout.h"
#include "topology/planner.h"

namespace millrace::test {
namespace {

class Relay : public IOutput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"value"}); }
  void execute(const Tuple& tuple) override { channel().emit(tuple); }
};

class Absent : public Relay {};

class BadlyDeclared : public Relay {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"a", "a"}, {2}); }
  void toOutput(StreamChannel& out) override {
    out.addOutputTo<Absent>();
    out.addOutputTo<Relay>();
  }
};

void addSource(TopologyBuilder& builder, const std::string& name, int tasks = 1, int count = 0) {
  builder.setInput<Script>(name, tasks, std::vector<std::string>{"value"}, [count](StreamChannel& out) {
    for (int value = 0; value < count; ++value) out.emit(value);
  });
}

TEST(Graphs, AllProblemsAreListedAtOnce) {
  TopologyBuilder builder(Mode::Local, "../bad");
  addSource(builder, "source");
  addSource(builder, "unread");
  builder.setOutput<Relay>("twin", 0).shuffleGrouping("source").shuffleGrouping("source");
  builder.setOutput<Relay>("twin").shuffleGrouping("nobody");
  builder.setOutput<Relay>("keyed").fieldsGrouping("source", {"colour"}).shuffleGrouping("twin", "other");
  builder.setOutput<BadlyDeclared>().shuffleGrouping("source");
  builder.setOutput<Sink>("lonely");
  const std::string problems = problemsOf(builder);
  for (const char* problem :
       {"status 2", "its name must be", "input 'unread' is not connected", "output 'lonely' is not connected",
        "two units are named 'twin'", "'twin' has 0 tasks", "wired twice", "unknown unit 'nobody'",
        "unknown field 'colour'", "reads the stream 'other'", "two fields named 'a'", "key index 2",
        "class Absent, which is not in the topology", "class Relay, which serves as several units"}) {
    EXPECT_THAT(problems, HasSubstr(problem));
  }
}

TEST(Graphs, LimitsAndEngineSettingsAreChecked) {
  TopologyBuilder builder(Mode::Local, "large");
  EXPECT_THAT(problemsOf(builder), HasSubstr("it has no input"));
  addSource(builder, "source", 1000);
  builder.setOutput<Relay>("first", 1000).shuffleGrouping("source");
  builder.put("millrace.queue-byts", 1);
  builder.put("millrace.queue-bytes", -1);
  EXPECT_THAT(problemsOf(builder), AllOf(HasSubstr("no setting 'millrace.queue-byts'"), HasSubstr("must be from 0")));
  builder.setOutput<Relay>("second", 1000).shuffleGrouping("source");
  EXPECT_THAT(problemsOf(builder), HasSubstr("2000000 pairs of tasks"));
  for (const char* name : {"third", "fourth"}) builder.setOutput<Relay>(name, 1000).shuffleGrouping("source");
  EXPECT_THAT(problemsOf(builder), HasSubstr("5000 tasks; the limit is 4096"));
}

TEST(Graphs, OversizedPackageIsRefusedBeforeItIsRead) {
  const TempDir dir;
  writeFile(dir / "large", "");
  fs::resize_file(dir / "large", limits::kPackageBytes);
  TopologyBuilder builder(Mode::Remote, "large");
  builder.addResource(dir / "large");
  EXPECT_THAT(errorOf([&] { OwnPackage{builder}; }), HasSubstr("the limit is 1 GiB"));
}

TEST(Graphs, OnlyEqualLocalEdgesAreChained) {
  TopologyBuilder builder(Mode::Local, "chains");
  builder.setOutput<Relay>("fused", 2).localOrShuffleGrouping("source");
  addSource(builder, "source", 2);
  builder.setOutput<Relay>("alone", 2).localOrShuffleGrouping("fused").noChain();
  builder.setOutput<Relay>("narrow", 1).localOrShuffleGrouping("fused");
  builder.setOutput<Relay>("merging", 2).localOrShuffleGrouping("fused").localOrShuffleGrouping("alone");
  const Layout layout(makePlan(builder, {}));
  std::vector<std::string> chains;
  for (const std::vector<TaskId>& chain : layout.chains()) {
    chains.emplace_back();
    for (const TaskId task : chain) chains.back() += layout.taskName(task) + " ";
  }
  EXPECT_THAT(chains, ElementsAre("source-0 fused-0 ", "source-1 fused-1 ", "alone-0 ", "alone-1 ", "narrow-0 ",
                                  "merging-0 ", "merging-1 "));
}

/// Writes down its callbacks, passes on the first `limit` tuples, and then calls `emitEnd`.
class Diarist : public IOutput {
 public:
  Diarist(std::string* diary, int limit) : diary_(diary), limit_(limit) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"value"}); }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override { *diary_ += "start "; }
  void execute(const Tuple& tuple) override {
    *diary_ += std::to_string(tuple.getInt(0)) + " ";
    if (limit_ > 0) channel().emit(tuple);
    if (--limit_ == 0) channel().emitEnd();
  }
  void end() override {
    *diary_ += "end ";
    if (limit_ > 0) channel().emit(99);
  }
  void close() override { *diary_ += "close"; }

 private:
  std::string* diary_;
  int limit_;
};

TEST(Ends, TravelOnByThemselvesAndAnOutputsEmitEndEndsOnlyWhatItSends) {
  for (const bool chained : {true, false}) {
    std::string first;
    std::string second;
    std::string third;
    TopologyBuilder builder(Mode::Local, "ends");
    addSource(builder, "source", 1, 4);
    builder.setOutput<Diarist>("first", 1, &first, 2).localOrShuffleGrouping("source");
    UnitDefinition& middle = builder.setOutput<Diarist>("second", 1, &second, 100).localOrShuffleGrouping("first");
    if (!chained) middle.noChain();
    builder.setOutput<Diarist>("third", 1, &third, 100).localOrShuffleGrouping("second");
    ASSERT_EQ(problemsOf(builder), "");
    EXPECT_EQ(first, "start 0 1 2 3 end close");
    EXPECT_EQ(second, "start 0 1 end close");
    EXPECT_EQ(third, "start 0 1 99 end close");
  }
}

TEST(Ends, ExceptionDownstreamNeverSurfacesFromEmit) {
  int emitted = 0;
  int executed = 0;
  TopologyBuilder builder(Mode::Local, "fused");
  builder.setInput<Script>("source", 1, std::vector<std::string>{"value"}, [&](StreamChannel& out) {
    for (; emitted < 5; ++emitted) out.emit(emitted);
  });
  builder.setOutput<Sink>("sink", 1, [&](const Tuple&) { throw Error(std::to_string(++executed)); })
      .localOrShuffleGrouping("source");
  EXPECT_THAT(problemsOf(builder), HasSubstr("task sink-0 of unit 'sink' threw in execute: 1"));
  EXPECT_EQ(emitted, 5);
  EXPECT_EQ(executed, 1);
}

class TwoStreams : public IInput {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declareStream("even", {"value"});
    declarer.declareStream("odd", {"value", "note"}, {0});
  }
  void toOutput(StreamChannel& out) override { out.addOutputTo("sink", "odd"); }
  void nextTuple() override {
    for (int value = 0; value < 50000; value += 2) {
      channel().stream("even").emit(value);
      channel().stream("odd").emit(value + 1, "odd");
    }
    channel().emitEnd();
  }
};

TEST(Streams, KeepTheirOrderBetweenTwoTasks) {
  int next = 0;
  TopologyBuilder builder(Mode::Local, "streams");
  builder.setInput<TwoStreams>();
  const auto check = [&](const Tuple& tuple) {
    if (tuple.sourceStream() != (next % 2 == 0 ? "even" : "odd") || tuple.getInt(0) != next++)
      throw Error("out of order");
  };
  builder.setOutput<Sink>("sink", 1, check).shuffleGrouping("TwoStreams", "even");
  EXPECT_EQ(problemsOf(builder), "");
  EXPECT_EQ(next, 50000);
}

}  // namespace
}  // namespace millrace::test
