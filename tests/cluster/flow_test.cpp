#include <fmt/core.h>

#include <csignal>

#include "base/process.h"
#include "tests/support/cluster.h"

namespace millrace::test {
namespace {

class Flow : public Everywhere {};
MILLRACE_RUN_EVERYWHERE(Flow);

TEST_P(Flow, HelloWordsCountsEachWordInOneTask) {
  const Outcome outcome = run({"hello_words"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::vector<std::string> counts;
  for (const std::string& line : linesOf(outcome.out)) {
    EXPECT_THAT(line, ::testing::MatchesRegex("WordOutput-[0-3]:.*"));
    counts.push_back(line.substr(line.find(':') + 1));
  }
  EXPECT_THAT(counts, UnorderedElementsAre("one,100", "two,100", "three,100", "four,100", "five,100", "six,100",
                                           "seven,100", "eight,100", "nine,100"));
}

TEST_P(Flow, DiamondEndsEachTaskOnceAfterAllDataWhateverTheQueues) {
  for (const char* queues : {"millrace.queue-bytes=4000000", "millrace.queue-bytes=0"}) {
    const Outcome outcome = run({"scenario", "diamond", "-D", "count=20000", "-D", queues});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(linesOf(outcome.out), UnorderedElementsAre("started", "end fast-0", "end fast-1", "end fast-2",
                                                           "end slow-0", "end slow-1", "count=40005 sum=399980000"));
  }
}

TEST_P(Flow, BlockedOutputKeepsMemoryFlatAndItsWorkerAlive) {
  if (cluster_)
    cluster_ = std::make_unique<Cluster>(2, Command{"--worker-timeout", "2"}, Command{"--slave-timeout", "2"});
  const Outcome outcome = run({"scenario", "blocking"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("count=600000 sum=179999700000"));
  // 1,200 MB went through. AddressSanitizer alone holds on to 256 MB.
  EXPECT_LT(std::stoi(outcome.out.substr(outcome.out.find("peak_mb=") + 8)), kSanitized ? 600 : 80);
}

TEST_P(Flow, TupleArrivesWhileItsInputSleeps) {
  const Outcome outcome = run({"scenario", "sleeper", "-D", "dir=" + dir_.path().string()});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(fs::exists(dir_ / "39"));
}

TEST_P(Flow, BlockedInputDoesNotStallTheOthersWhereNothingIsReplayed) {
  EXPECT_EQ(run({"scenario", "half_quiet", "-Ddir=" + dir_.path().string(), "-Dmillrace.checkpoint-ms=20"}).status, 0);
}

TEST_P(Flow, TaskThatNoLocalSenderFeedsStillEnds) {
  const Outcome outcome = run({"scenario", "wider", "-Dcount=4"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, cluster_ ? AllOf(HasSubstr("count=4 "), HasSubstr("count=0 "))
                                    : AllOf(HasSubstr("sum=2\n"), HasSubstr("sum=4\n")));
}

TEST_P(Flow, TaskHasFormattingOfItsOwnAndAWorkersFilesAreKept) {
  const Outcome outcome = run({"scenario", "hexadecimal", "-Dcount=5000"});
  std::vector<std::string> expected(5000, "  ff");
  expected.resize(20000, " 255");
  EXPECT_TRUE(sorted(linesOf(outcome.out)) == expected);
  if (!cluster_) return;
  EXPECT_THAT(outcome.err, HasSubstr("wrote to relative paths (report.txt)"));
  EXPECT_EQ(readFile(listDirectory(cluster_->home() / "slave-0/left").at(0) / "report.txt"),
            "written to a relative path");
}

std::vector<std::string> printedLines(int count) {
  std::vector<std::string> lines(4, "no line feed");
  for (int number = 0; number < count; ++number) lines.push_back(fmt::format("line {} of a task, 1.5 times", number));
  return sorted(lines);
}

TEST_P(Flow, LinesOfDifferentTasksNeverMix) {
  const Outcome outcome = run({"scenario", "printing", "-D", "count=20000"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(sorted(linesOf(outcome.out)) == printedLines(20000));
}

TEST_P(Flow, NothingPrintedIsLostWhileTheReaderStalls) {
  // More than the master and both slaves will hold.
  constexpr int kLines = 600000;
  Pipe pipe;
  const auto submitter = start({"scenario", "printing", "-D", fmt::format("count={}", kLines)}, pipe.writeEnd.get());
  pipe.writeEnd.reset();
  if (cluster_) {
    std::uint64_t executed = 0;
    Time lastMovement = Clock::now();
    await("the tasks to be held back", [&] {
      const pb::TopologyView view = cluster_->status("printing");
      const std::uint64_t now = view.units().empty() ? 0 : view.units(1).counters().executed();
      if (std::exchange(executed, now) != now || now == 0) lastMovement = Clock::now();
      return Clock::now() - lastMovement > 1500ms;
    });
    EXPECT_LT(executed, kLines);
  }
  std::string text;
  std::string piece(1 << 16, '\0');
  for (ssize_t count = 0; (count = ::read(pipe.readEnd.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece, 0, static_cast<std::size_t>(count));
  }
  EXPECT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(sorted(linesOf(text)) == printedLines(kLines));
}

TEST_P(Flow, ClosedStandardOutputEndsAnEndlessTopology) {
  Pipe pipe;
  pipe.readEnd.reset();
  const Outcome outcome = start({"scenario", "printing"}, pipe.writeEnd.get())->wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("standard output could not be written"));
}

TEST_P(Flow, AwkwardValuesArriveUnchanged) {
  const Outcome outcome = run({"scenario", "values"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(linesOf(outcome.out), std::vector<std::string>(16, "same"));
}

TEST_P(Flow, EqualKeysMeetWhateverTheirTypeAndProcess) {
  const Outcome outcome = run({"scenario", "keys"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(linesOf(outcome.out), std::vector<std::string>(200, "3"));
}

TEST_P(Flow, SettingsParallelismAndResourcesComeFromTheSubmitter) {
  const Outcome outcome = run({"scenario", "settings", "-D", "b=2", "-Dc=2"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(linesOf(outcome.out), UnorderedElementsAre("sink-0 123 hello", "sink-1 123 hello"));
}

TEST_P(Flow, CtrlCDrainsAndFlushes) {
  const auto submitter = start({"scenario", "total"});
  submitter->awaitOut("started");
  submitter->signal(SIGINT);
  const Outcome outcome = submitter->wait();
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.out, HasSubstr("count="));
  EXPECT_THAT(outcome.err, HasSubstr("the input was not finished"));
}

TEST_P(Flow, SecondCtrlCStopsAHangingTask) {
  const auto submitter = start({"scenario", "faulty", "-D", "fault=hang"});
  submitter->awaitOut("hanging");
  submitter->signal(SIGINT);
  submitter->awaitErr("press Ctrl-C again");
  submitter->signal(SIGINT);
  const Outcome outcome = submitter->wait();
  EXPECT_EQ(outcome.status, 130);
  EXPECT_THAT(outcome.out, Not(HasSubstr("count=")));
  if (cluster_) cluster_->awaitState("faulty", "killed");
}

TEST(Transport, CutConnectionsLoseAndReorderNothing) {
  const Cluster cluster(2, {"--ipc", "false"});
  const Outcome outcome = cluster.run({"scenario", "cutting", "--remote", "-D", "count=500000"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(linesOf(outcome.out),
              UnorderedElementsAre("started", "started", "cut some", "cut some", "count=500000 sum=124999750000",
                                   "count=500000 sum=124999750000"));
}

}  // namespace
}  // namespace millrace::test
