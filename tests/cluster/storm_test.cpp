
#include <csignal>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/ledger.h"

namespace millrace::test {
namespace {

using ::testing::Contains;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::MatchesRegex;
using Json = nlohmann::json;

int numberAfter(const std::string& text, const std::string& label) {
  return std::stoi(text.substr(text.find(label) + label.size()));
}

class Storm : public Everywhere {
 protected:
  /// What a run that must succeed printed.
  std::string printedBy(const Command& command) {
    const Outcome outcome = run(command);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }
};
MILLRACE_RUN_EVERYWHERE(Storm);

TEST_P(Storm, EachGroupingChoosesItsTasks) {
  EXPECT_THAT(
      linesOf(printedBy({"scenario", "groupings"})),
      UnorderedElementsAre("all-0 1200 from 2", "all-1 1200 from 2", "global-0 1200 from 2", "global-1 0 from 0",
                           "direct-0 200 from 2", "direct-1 0 from 0", "direct-2 1000 from 2", "custom-0 400 from 2",
                           "custom-1 400 from 2", "custom-2 0 from 0", "none-0 1200 from 2"));
}

TEST_P(Storm, ShuffleLeansAwayFromASlowTask) {
  const std::string out = printedBy({"scenario", "leaning", "-Dcount=300000"});
  EXPECT_LT(numberAfter(out, "sink-0 "), 5000);
  EXPECT_EQ(numberAfter(out, "sink-0 ") + numberAfter(out, "sink-1 ") + numberAfter(out, "sink-2 "), 300000);
}

TEST_P(Storm, PartialKeyGroupingSplitsAHotKeyAndAMergeIsExact) {
  const std::string out = printedBy({"scenario", "hot_key", "-Dcount=100000"});
  const auto hotShare = MatchesRegex("hot share [34][0-9]{4}");
  EXPECT_THAT(linesOf(out),
              UnorderedElementsAre(hotShare, hotShare, "0=80000", "8=5000", "9=5000", "18=5000", "19=5000"));
}

TEST_P(Storm, EndWaitsForEveryTreeAndReplayWithinThePendingLimit) {
  const std::string out = printedBy({"scenario", "trees", "-Dcount=20000", "-Dmillrace.max-pending=500"});
  EXPECT_THAT(out, HasSubstr("acked=20000 failed=200 "));
  EXPECT_LE(numberAfter(out, "most pending="), 500);
}

TEST_P(Storm, WithoutAckersEveryMessageIsAckedAtOnce) {
  EXPECT_THAT(printedBy({"scenario", "trees", "-Dcount=1000", "-Dmillrace.ackers=0"}),
              HasSubstr("acked=1000 failed=0 "));
}

TEST_P(Storm, DeepQueueCausesNoTimeOutsButALostTupleDoes) {
  // The queue takes four times the time-out to work off.
  const Outcome outcome =
      run({"scenario", "sluggish", "-Dcount=22000", "-Dmillrace.message-timeout-ms=1000", "--status"});
  EXPECT_THAT(outcome.out, HasSubstr("acked=22000 failed=1 "));
  EXPECT_THAT(outcome.err, HasSubstr("1 (1 timed out)"));
}

TEST_P(Storm, InputThatWaitsForDeferredAcksGetsItsCheckpointWhoeverLimitsIt) {
  for (const std::string limit : {"prefetch", "millrace.max-pending"}) {
    fs::create_directory(dir_ / limit);
    EXPECT_THAT(printedBy({"scenario", "queue", "-Dcount=20", "-Ddir=" + dir_ / limit, "-D" + limit + "=5",
                           "-Dmillrace.checkpoint-ms=0"}),
                HasSubstr("most unacked=5\n"));
  }
}

TEST_P(Storm, SaturatedUnitAndItsNeighboursGetTicks) {
  const auto submitter = start({"scenario", "saturated", "-Ddir=" + dir_.path().string()});
  for (const char* line : {"before-0 ticks", "slow-0 ticks", "after-0 ticks"}) submitter->awaitOut(line);
  EXPECT_FALSE(submitter->hasExited());
}

TEST_P(Storm, CompareAndSetLosesNoUpdate) { EXPECT_EQ(printedBy({"scenario", "cache", "-Dcount=200"}), "total=200\n"); }

TEST_P(Storm, DebugLogsEveryEmit) {
  const Outcome outcome = run({"scenario", "sluggish", "-Dcount=2", "-Dmillrace.debug=true"});
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("[source-0] [debug] emits to 'default': (number=1)"),
                                 HasSubstr("[sink-0] [debug] acks (number=1)"), HasSubstr("gets ack(1)")));
}

TEST_P(Storm, UpperSuffixWritesEveryBrand) {
  printedBy({"upper_suffix", "--count", "25", "--interval-ms", "1", "--output", dir_ / "out"});
  EXPECT_THAT(readParts(dir_ / "out"), AllOf(::testing::SizeIs(100), Each(MatchesRegex("[A-Z]+_suffix"))));
}

TEST_P(Storm, DirectGroupingReplaysWhatFails) {
  const std::vector<std::string> lines =
      linesOf(printedBy({"direct_grouping", "--count", "1000", "--fail-every", "7"}));
  EXPECT_THAT(lines, AllOf(Contains("acked=1000 failed=142"), Contains("the,2000"), Contains("wheel,500"),
                           Contains("flour,250")));
  EXPECT_THAT(linesOf(printedBy({"direct_grouping", "--count", "1", "-Dseparator= the "})),
              Contains("the water turns,1"));
}

TEST_P(Storm, RollingTopWordsRanksInTwoStages) {
  EXPECT_THAT(printedBy({"rolling_top_words", "--count", "5000", "--tick-ms", "600000"}),
              MatchesRegex("top: water=3[0-9]{3} wheel=[0-9]+ stone=[0-9]+\n"));
  const auto endless = start({"rolling_top_words", "--tick-ms", "20", "--name", "endless"});
  await("rankings at ticks", [&] { return linesOf(endless->out()).size() >= 5; });
}

TEST(AtLeastOnce, EveryAckedRowIsThereAfterCrashes) {
  const TempDir dir;
  const Cluster cluster;
  const auto submitter = cluster.start({"scenario", "queue", "--remote", "-Dcount=8000", "-Ddir=" + dir.path().string(),
                                        "-Dmillrace.checkpoint-ms=100"});
  for (const int worker : {1, 0}) {
    const std::size_t before = fs::exists(dir / "acked") ? fs::file_size(dir / "acked") : 0;
    await("acks", [&] { return fs::exists(dir / "acked") && fs::file_size(dir / "acked") > before; });
    const std::vector<std::string> acked = sorted(linesOf(readFile(dir / "acked")));
    const std::vector<std::string> visible = readParts(dir / "out");
    EXPECT_TRUE(std::ranges::includes(visible, acked)) << "a row was acked before it was committed";
    const pb::TopologyView view = cluster.awaitState("queue", "running");
    ::kill(view.workers().at(worker).pid(), SIGKILL);
    await("a restart", [&] { return cluster.status("queue").restarts() > view.restarts(); });
  }
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_THAT(submitter->err(), AllOf(HasSubstr("guarantee: at-least-once"), HasSubstr("'total' starts empty")));
  const std::vector<std::string> rows = readParts(dir / "out");
  EXPECT_EQ(std::set(rows.begin(), rows.end()).size(), 8000);
}

TEST(Commands, PauseAndResumeDriveTheCallbacksAndStatusShowsMetrics) {
  Cluster cluster;
  ASSERT_EQ(cluster.run({"scenario", "pausable", "--detach"}).status, 0);
  cluster.awaitState("pausable", "running");
  const auto unit = [&](int index) {
    return Json::parse(cluster.run({"millrace", "status", "pausable", "--json"}).out)["units"][index];
  };
  await("tuples", [&] { return unit(1)["executed"] > 0; });
  EXPECT_EQ(cluster.run({"millrace", "pause", "pausable"}).err, "millrace: pausable is paused\n");
  const Json emitted = unit(0)["emitted"];
  cluster.startMaster();
  EXPECT_EQ(cluster.status("pausable").state(), "paused");
  await("the tuples in flight", [&] { return unit(1)["executed"] == emitted && unit(0)["emitted"] == emitted; });
  EXPECT_EQ(cluster.run({"millrace", "resume", "pausable"}).err, "millrace: pausable is running\n");
  await("more tuples", [&] { return unit(1)["executed"] > emitted; });

  const Json metrics = unit(0)["metrics"];
  EXPECT_EQ(metrics["activations"]["value"], 4);
  EXPECT_EQ(metrics["level"], Json({{"kind", "gauge"}, {"value", 4.0}, {"min", 1.5}, {"max", 2.5}}));
  EXPECT_EQ(metrics["sizes"]["count"], 200);
  EXPECT_NEAR(metrics["sizes"]["p90"], 90, 90 * 0.07);
  EXPECT_GT(unit(1)["latency_ms"]["count"], 0);
  EXPECT_THAT(cluster.run({"millrace", "status", "pausable"}).out,
              ContainsRegex("source +sizes +count 200, mean 50.5"));
  EXPECT_THAT(cluster.run({"millrace", "logs", "pausable"}).err, HasSubstr("[source-1] [info] ready"));
  EXPECT_EQ(cluster.run({"millrace", "pause", "pausable"}).status, 0);
  EXPECT_EQ(cluster.run({"millrace", "kill", "pausable"}).status, 0);
  EXPECT_EQ(cluster.run({"millrace", "resume", "pausable"}).status, 1);
}

TEST(Commands, CacheIsSharedWithTopologiesAndOutlivesTheMaster) {
  Cluster cluster;
  const auto cache = [&](const Command& words) { return cluster.run(Command{"millrace", "cache"} + words); };
  EXPECT_THAT(cache({"get", "total"}).err, HasSubstr("has no key 'total'"));
  EXPECT_EQ(cache({"set", "total", "1000", "--if-absent"}).status, 0);
  EXPECT_EQ(cache({"set", "total", "5", "--if", "4"}).status, 1);
  const auto submitter = cluster.start({"scenario", "cache", "--remote", "-Dcount=600"});
  await("updates", [&] { return cache({"get", "total"}).out != "1000\n"; });
  cluster.startMaster();
  EXPECT_EQ(submitter->wait().out, "total=1600\n") << submitter->err();
  EXPECT_EQ(cache({"erase", "total", "--if", "1600"}).status, 0);
  cluster.startMaster();
  EXPECT_EQ(cache({"get", "total"}).status, 1);
}

}  // namespace
}  // namespace millrace::test
