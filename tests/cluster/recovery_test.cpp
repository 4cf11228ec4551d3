#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>

#include <algorithm>
#include <csignal>

#include "tests/support/ledger.h"
#include "tests/support/rows.h"

namespace millrace::test {
namespace {

using ::testing::Each;
using ::testing::MatchesRegex;

constexpr int kRows = 40000;
/// For a run of about a second, and for one that leaves the test time to interfere.
constexpr int kBrisk = 4000;
constexpr int kSlow = 15000;

class Traps : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, Traps,
                         ::testing::Values("before prepare", "after prepare", "before commit", "after commit",
                                           "before end", "in end", "after end", "in close", "before prepare last",
                                           "after prepare last", "before commit last", "after commit last",
                                           "before complete", "after complete", "in restore", "after restore",
                                           "in restored commit", "before abort", "after abort"),
                         [](auto point) {
                           std::ranges::replace(point.param, ' ', '_');
                           return point.param;
                         });

bool needsARestore(const std::string& point) {
  return point.find("restore") != std::string::npos || point.ends_with("abort");
}

TEST_P(Traps, WorkerKilledThereChangesNoOutput) {
  const TempDir dir;
  const Cluster cluster;
  const auto submitter = cluster.start(ledgerCommand(dir, kRows, needsARestore(GetParam()) ? kSlow : kBrisk) +
                                       Command{"--remote", "-Dtrap=" + GetParam()});
  if (needsARestore(GetParam())) {
    awaitCommit(dir);
    killAWorker(cluster, "ledger");
  }
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(fs::exists(dir / "sprung"));
  EXPECT_THAT(submitter->err(), AllOf(HasSubstr("guarantee: exactly-once"), HasSubstr("restart 1, from")));
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
  EXPECT_THAT(namesIn(dir / "out"), Each(MatchesRegex("_SUCCESS|part-.*")));
}

TEST_P(Traps, LocalRunKilledThereResumesToTheSameOutput) {
  const TempDir dir;
  const Command flags{"--state-dir", dir / "state", "-Dtrap=" + GetParam()};
  if (needsARestore(GetParam())) {
    const Child first(ledgerCommand(dir, kRows, kSlow) + flags);
    awaitCommit(dir);
  }
  EXPECT_EQ(Child(ledgerCommand(dir, kRows, kBrisk) + flags).wait().status, 128 + SIGKILL);
  const Outcome resumed = Child(ledgerCommand(dir, kRows, 0) + flags).wait();
  ASSERT_EQ(resumed.status, 0) << resumed.err;
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
}

TEST(Recovery, TasksMoveOffADeadSlaveAndAFinishedInputIsLeftAlone) {
  const TempDir dir;
  Cluster cluster;
  const auto submitter = cluster.start(ledgerCommand(dir, kRows, kSlow) + Command{"--remote"});
  awaitCommit(dir);
  cluster.slave(1).signal(SIGKILL);
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
  EXPECT_EQ(submitter->out(), "the early input starts\n");
  EXPECT_EQ(cluster.status("ledger").restarts(), 1);
  await("the checkpoints to be removed",
        [&] { return namesIn(cluster.home() / "master/objects/checkpoints").empty(); });
}

TEST(Recovery, FrozenWorkerThatWakesAfterItsReplacementHarmsNothing) {
  const TempDir dir;
  Cluster cluster(2, {}, {"--slave-timeout", "2"});
  const auto submitter = cluster.start(ledgerCommand(dir, kRows, 2 * kSlow) + Command{"--remote"});
  awaitCommit(dir);
  int zombie = 0;
  const pb::TopologyView before = cluster.status("ledger");
  for (const pb::WorkerView& worker : before.workers()) {
    if (parentOf(worker.pid()) == cluster.slave(0).pid()) zombie = worker.pid();
  }
  ASSERT_GT(zombie, 0);
  cluster.slave(0).signal(SIGSTOP);
  ::kill(zombie, SIGSTOP);
  await("the successor to commit",
        [&] { return cluster.status("ledger").checkpoint().id() > before.checkpoint().id() + 5; });
  ::kill(zombie, SIGCONT);
  const std::uint64_t awake = cluster.status("ledger").checkpoint().id();
  await("the two to run side by side", [&] { return cluster.status("ledger").checkpoint().id() > awake + 5; });
  cluster.slave(0).signal(SIGCONT);
  await("the old worker to be stopped", [&] { return !isRunning(zombie); });
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
}

TEST(Recovery, DataFlowsWhileTheMasterIsAwayAndNothingRestarts) {
  const TempDir dir;
  Cluster cluster;
  const auto submitter = cluster.start(ledgerCommand(dir, 10 * kRows, 2000) + Command{"--remote"});
  awaitCommit(dir);
  cluster.master().signal(SIGKILL);
  await("rows to pile up out of sight", [&] {
    return std::ranges::any_of(listDirectory(dir / "out"), [](const fs::path& file) {
      std::error_code gone;
      return file.filename().string().starts_with(".millrace-staged") && fs::file_size(file, gone) > 500000 && !gone;
    });
  });
  cluster.startMaster();
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_EQ(auditLedger(dir, 10 * kRows), "exact");
  EXPECT_EQ(cluster.status("ledger").restarts(), 0);
}

TEST(Recovery, OldPiecesAreRemovedAndADamagedOneIsAClearError) {
  const TempDir dir;
  Cluster cluster(1);
  const auto submitter = cluster.start(ledgerCommand(dir, 1000000000, 1000) + Command{"--remote"});
  await("many checkpoints", [&] { return cluster.status("ledger").checkpoint().id() > 40; });
  cluster.slave(0).signal(SIGKILL);
  const pb::TopologyView view = cluster.awaitState("ledger", "recovering");
  const std::vector<fs::path> pieces = listDirectory(cluster.home() / ("master/objects/checkpoints/" + view.run_id()));
  EXPECT_LT(pieces.size(), 40);
  for (const fs::path& piece : pieces) errorOf([&] { File(piece, O_WRONLY).writeAt(10, "damage"); });
  cluster.startSlave(0);
  EXPECT_EQ(submitter->wait().status, 1);
  EXPECT_THAT(submitter->err(), AllOf(HasSubstr("cannot restore task ledger-"), HasSubstr("the checksum is wrong")));
}

TEST(Recovery, UndeclaredStateRunsAgainAndCommitsOnlyAtTheEnd) {
  const TempDir dir;
  const Cluster cluster;
  const Outcome outcome =
      cluster.run(ledgerCommand(dir, kRows, 1000, 10, "ledger_with_undeclared") + Command{"--remote", "-Dtrap=in end"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("guarantee: rerun"), HasSubstr("output 'total' declares no state"),
                                 HasSubstr("from the start")));
  EXPECT_THAT(outcome.out, HasSubstr(fmt::format("count={} ", kRows - 10)));
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
  EXPECT_EQ(cluster.status("ledger").checkpoint().id(), 1);
}

TEST(Recovery, AtMostOnceCarriesOnAndCountsTheGaps) {
  const Cluster cluster;
  ASSERT_EQ(cluster.run({"scenario", "total", "--detach", "--name", "ledger", "--guarantee", "at-most-once"}).status,
            0);
  killAWorker(cluster, "ledger");
  await("a restart", [&] { return cluster.status("ledger").restarts() == 1; });
  const pb::TopologyView view = cluster.awaitState("ledger", "running");
  EXPECT_EQ(view.guarantee(), "at-most-once");
  EXPECT_EQ(view.gaps(), 1);
}

class Poison : public Everywhere {};
MILLRACE_RUN_EVERYWHERE(Poison);

TEST_P(Poison, FailsAfterBoundedRetriesShowingTheRecord) {
  const Outcome outcome = run(ledgerCommand(dir_, 2000, 0) + Command{"-Dpoison=throw"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("restart 3,"), Not(HasSubstr("restart 4,")), HasSubstr("it failed there 4 times"),
                    HasSubstr("(row=700, key=700)"), HasSubstr("recovery.cpp:")));
  EXPECT_FALSE(fs::exists(dir_ / "out/_SUCCESS"));
}

TEST_P(Poison, GoesToTheDeadLettersWithoutTouchingTheState) {
  // A process that ends without a word can be outlived only by a slave.
  const Outcome outcome = run(ledgerCommand(dir_, 2000, 5000, 20, "ledger_with_dead_letters") +
                              Command{cluster_ ? "-Dpoison=throw,crash,vanish" : "-Dpoison=throw,crash"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(auditLedger(dir_, 2000, (cluster_ ? std::set{700, 900, 1100} : std::set{700, 900})), "exact");
  std::vector<std::string> dead = readParts(dir_ / "dead");
  ASSERT_EQ(dead.size(), cluster_ ? 3 : 2);
  EXPECT_THAT(dead[dead.size() - 2], MatchesRegex("ledger\trows\t\\{\"key\":700,\"row\":700\\}\t.*cannot digest it.*"));
  EXPECT_THAT(dead.back(), AllOf(HasSubstr("\"row\":900"), HasSubstr("SIGSEGV")));
  EXPECT_THAT(outcome.err, HasSubstr(fmt::format("with {} poison tuples", dead.size())));
}

class Resuming : public Everywhere {
 protected:
  Command wordcount(const Command& more = {}) const {
    return Command{"wordcount", "--input", dir_ / "in", "--state-dir", dir_ / "state", "-Dmillrace.checkpoint-ms=20"} +
           more;
  }
  /// Runs a little further, and stops at Ctrl-C.
  void advance() {
    const auto submitter = start(wordcount({"--rate", "3000", "--output", dir_ / "out"}));
    const std::vector<std::string> before = namesIn(dir_ / "state/pieces");
    await("new pieces",
          [&] { return submitter->hasExited() || !std::ranges::includes(before, namesIn(dir_ / "state/pieces")); });
    submitter->signal(SIGINT);
    ASSERT_EQ(submitter->wait().status, 130) << submitter->err();
    EXPECT_THAT(submitter->err(), HasSubstr("with the same --state-dir"));
    EXPECT_THAT(namesIn(dir_ / "out"), IsEmpty()) << "end() ran";
  }

  const Corpus corpus_{200000};
};
MILLRACE_RUN_EVERYWHERE(Resuming);

TEST_P(Resuming, CtrlCStopsAtACheckpointAndEachLineCountsOnce) {
  const std::size_t cut = corpus_.text.find('\n', 1000);
  writeFile(dir_ / "in/a", corpus_.text.substr(0, cut));
  writeFile(dir_ / "in/b", corpus_.text.substr(cut));
  for (int round = 0; round < 3; ++round) advance();
  for (const char* said : {"resuming from checkpoint", "had already reached its end"}) {
    const Outcome outcome = run(wordcount({"--output", dir_ / "out"}));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, HasSubstr(said));
    EXPECT_TRUE(readParts(dir_ / "out") == corpus_.counts);
  }
  EXPECT_THAT(run(wordcount({"--output", dir_ / "other"})).err, HasSubstr("so it cannot go on in"));
}

TEST(Resumed, ResultThatHasLostAPartIsNotMarkedComplete) {
  const TempDir dir;
  const Command flags{"--state-dir", dir / "state", "-Dmillrace.retries=0"};
  Child first(ledgerCommand(dir, kRows, kSlow) + flags);
  awaitCommit(dir, 8);
  first.signal(SIGINT);
  ASSERT_EQ(first.wait().status, 130);
  fs::remove(listDirectory(dir / "out").at(0));
  const Outcome outcome = Child(ledgerCommand(dir, kRows, 0) + flags).wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("so the result is not complete"));
  EXPECT_FALSE(fs::exists(dir / "out/_SUCCESS"));
}

TEST_P(Resuming, ChangedGraphOrInputOrADamagedFileIsRefusedByName) {
  writeFile(dir_ / "in/text", corpus_.text);
  advance();
  const auto refusal = [&](const Command& more = {}) {
    const Outcome outcome = run(wordcount(Command{"--output", dir_ / "out"} + more));
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  EXPECT_THAT(refusal({"--parallelism", "3"}), HasSubstr("only the checkpoint has the output 'count' with 2 tasks"));
  writeFile(dir_ / "in/more", "words\n");
  EXPECT_THAT(refusal(), HasSubstr("in/more' was added"));
  fs::remove(dir_ / "in/more");
  File(dir_ / "in/text", O_WRONLY).writeAt(50000, "other");
  EXPECT_THAT(refusal(), HasSubstr("in/text' has changed"));
  File(dir_ / "state/state", O_WRONLY).writeAt(40, "damage");
  EXPECT_THAT(refusal(), HasSubstr("state/state' is damaged"));
}

TEST_P(Resuming, StateDirectoryServesOneRunAtATime) {
  const Command command = ledgerCommand(dir_, 1000000000, kSlow) + Command{"--state-dir", dir_ / "state"};
  const auto first = start(command);
  awaitCommit(dir_);
  EXPECT_THAT(Child(command).wait().err, HasSubstr("is in use by another run"));
  if (!cluster_) return;
  const std::uint64_t before = cluster_->status("ledger").checkpoint().id();
  cluster_->startMaster();
  await("checkpoints to go on", [&] { return cluster_->status("ledger").checkpoint().id() > before + 5; });
}

/// A small file system that only this process and its children see.
class SmallDisk {
 public:
  SmallDisk(fs::path directory, int megabytes) : directory_(std::move(directory)) {
    fs::create_directory(directory_);
    isMounted_ = ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
                 ::mount("small", directory_.c_str(), "tmpfs", 0, fmt::format("size={}m", megabytes).c_str()) == 0;
  }
  ~SmallDisk() { ::umount2(directory_.c_str(), MNT_DETACH); }

  bool isMounted() const { return isMounted_; }
  void fill() const {
    File ballast(directory_ / "ballast", O_WRONLY | O_CREAT);
    const std::uint64_t room = fs::space(directory_).available;
    if (room > 0) ::posix_fallocate(ballast.fd(), static_cast<off_t>(ballast.size()), static_cast<off_t>(room));
  }
  void keepFullUntil(const std::function<bool()>& condition) const {
    await("the full disk to tell", [&] {
      fill();
      return condition();
    });
    fs::remove(directory_ / "ballast");
  }

 private:
  fs::path directory_;
  bool isMounted_ = false;
};

TEST(FullDisk, AtTheMasterIsAClearErrorAndTheRunGoesOnOnceThereIsRoom) {
  const TempDir dir;
  Cluster cluster(0);
  const SmallDisk disk(cluster.home() / "master", 256);
  if (!disk.isMounted()) GTEST_SKIP() << "making a small file system needs root";
  cluster.startMaster();
  cluster.startSlave(0);
  const auto submitter = cluster.start(ledgerCommand(dir, kRows, kSlow) + Command{"--remote"});
  awaitCommit(dir);
  // So that the run cannot end while the disk is being filled.
  ASSERT_EQ(cluster.run({"millrace", "pause", "ledger"}).status, 0);
  disk.fill();
  cluster.run({"millrace", "resume", "ledger"});
  disk.keepFullUntil(
      [&] { return ::testing::Value(submitter->err(), ::testing::ContainsRegex("No space left|disk is full")); });
  await("the master to take requests again",
        [&] { return submitter->hasExited() || cluster.run({"millrace", "resume", "ledger"}).status == 0; });
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
}

TEST(FullDisk, IsAClearErrorAndTheRunResumesOnceThereIsRoom) {
  const TempDir dir;
  const SmallDisk disk(dir / "state", 4);
  if (!disk.isMounted()) GTEST_SKIP() << "making a small file system needs root";
  const Command flags{"--state-dir", dir / "state", "-Dmillrace.max-restarts=2"};
  Child first(ledgerCommand(dir, kRows, 2 * kSlow) + flags);
  awaitCommit(dir);
  disk.keepFullUntil([&] { return first.hasExited(); });
  EXPECT_EQ(first.wait().status, 1);
  EXPECT_THAT(first.err(), AllOf(HasSubstr("checkpoint"), HasSubstr("No space left on device")));
  EXPECT_EQ(Child(ledgerCommand(dir, kRows, 0) + flags).wait().status, 0);
  EXPECT_EQ(auditLedger(dir, kRows), "exact");
}

TEST(CrashTest, PassesTheWordCountAndLeavesItsOutputAlone) {
  const TempDir dir;
  writeFile(dir / "text", Corpus(50000).text);
  const Outcome outcome = Child({"wordcount", "--input", dir / "text", "--output", dir / "out", "--crash-test"}).wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, ::testing::ContainsRegex("passed: after [1-4][0-9] forced restores"));
  EXPECT_FALSE(fs::exists(dir / "out"));
}

TEST(CrashTest, NamesTheUnitAtFault) {
  for (const auto& [flaw, verdict] :
       {std::pair{"none", "crash test passed"}, std::pair{"forgets", "state of unit 'second' is incomplete"},
        std::pair{"random", "unit 'second' is nondeterministic"}}) {
    const Outcome outcome =
        Child({"scenario", std::string("accountant_") + flaw, "--crash-test", "--crash-test-allow", "total"}).wait();
    EXPECT_THAT(outcome.err, HasSubstr(verdict));
    EXPECT_EQ(outcome.status == 0, std::string(flaw) == "none");
  }
  EXPECT_THAT(Child({"scenario", "accountant_none", "--crash-test"}).wait().err,
              HasSubstr("side effects of unit 'total'"));
  EXPECT_THAT(Child({"hello_words", "--crash-test"}).wait().err, HasSubstr("output 'WordOutput' declares no state"));
}

}  // namespace
}  // namespace millrace::test
