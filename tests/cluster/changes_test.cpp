#include <csignal>

#include "tests/support/rows.h"
#include "tests/support/sqlite_file.h"

namespace millrace::test {
namespace {

class Changes : public ::testing::Test {
 protected:
  Changes() { writeFile(dir_ / "in.txt", corpus_.text); }

  /// It would take minutes at that rate.
  Command words(const std::string& version, const std::string& rate = "100") const {
    return {"operated", "--version", version, "--input", dir_ / "in.txt", "--output", dir_ / "out", "--rate", rate};
  }
  void startCounting(const Command& command) {
    submitter_ = cluster_.start(command + Command{"--remote", "--name", "words"});
    await("the submission", [&] { return !cluster_.status("words").is_over(); });
    awaitProgress();
  }
  void awaitProgress() const {
    const auto emitted = [&] { return cluster_.awaitState("words", "running").units(0).counters().emitted(); };
    const std::uint64_t before = emitted();
    await("more lines", [&] { return emitted() > before; });
  }
  Outcome millrace(const Command& arguments) const { return cluster_.run(Command{"millrace"} + arguments); }
  std::string succeed(const Command& arguments) const {
    const Outcome outcome = millrace(arguments);
    EXPECT_EQ(outcome.status, 0) << arguments[0] << ": " << outcome.err;
    return outcome.out;
  }
  /// With `flags` in place of the program's name.
  Outcome upgradeTo(Command flags) const {
    flags.front() = programPath(flags.front());
    return millrace(Command{"upgrade", "words"} + flags);
  }
  void finishAtFullSpeed(const std::string& version) {
    upgradeTo(words(version, "0"));
    expectExactCounts(submitter_->wait());
  }
  void expectExactCounts(const Outcome& outcome) const {
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(readParts(dir_ / "out") == corpus_.counts);
    EXPECT_TRUE(fs::exists(dir_ / "out/_SUCCESS"));
  }
  std::vector<std::uint32_t> tasks() const {
    std::vector<std::uint32_t> counts;
    const pb::TopologyView view = cluster_.status("words");
    for (const pb::UnitView& unit : view.units()) counts.push_back(unit.tasks());
    return counts;
  }

  const Corpus corpus_{200000};
  TempDir dir_;
  Cluster cluster_;
  std::unique_ptr<Child> submitter_;
};

TEST_F(Changes, WordCountStaysExactThroughRescales) {
  makeDirectories(dir_ / "parts");
  const std::vector<std::string> lines = linesOf(corpus_.text);
  // The first file is short, so that its task has ended before the rescale.
  for (std::size_t line = 0; line < lines.size(); ++line)
    append(dir_ / fmt::format("parts/{}", line < 3 ? 0 : 1 + 2 * (line % 4)), lines[line] + '\n');
  const Command counting{"wordcount", "--input", dir_ / "parts", "--output", dir_ / "out"};
  startCounting(counting + Command{"--rate", "300", "--parallelism", "5"});
  for (const std::uint32_t count : {2, 5, 3}) {
    succeed({"rescale", "words", fmt::format("lines={}", count), fmt::format("split={}", count),
             fmt::format("count={}", count), fmt::format("files={}", 6 - count)});
    EXPECT_THAT(tasks(), ElementsAre(count, count, count, 6 - count));
    awaitProgress();
  }
  killAWorker(cluster_, "words");
  awaitProgress();
  upgradeTo(counting + Command{"--parallelism", "5"});
  expectExactCounts(submitter_->wait());
  EXPECT_THAT(tasks(), ElementsAre(3, 3, 3, 3));
  EXPECT_EQ(cluster_.status("words").units(0).counters().emitted(), lines.size());
}

TEST_F(Changes, OutliveTheMasterAtAnyStep) {
  startCounting(words("first"));
  for (const pb::Change::Stage stage : {pb::Change::STOPPING, pb::Change::ON_TRIAL}) {
    pb::Request request;
    request.mutable_change()->set_topology("words");
    request.mutable_change()->set_id(std::to_string(stage));
    pb::ChangeRequest::Tasks& wanted = *request.mutable_change()->add_tasks();
    wanted.set_unit("count");
    wanted.set_count(2 + stage);
    cluster_.ask(request);
    if (stage == pb::Change::ON_TRIAL) await("the new tasks", [&] { return tasks()[2] == wanted.count(); });
    cluster_.startMaster();
    await("the change", [&] { return cluster_.status("words").change().stage() == pb::Change::DONE; });
    EXPECT_EQ(tasks()[2], wanted.count());
  }
  finishAtFullSpeed("first");
}

TEST_F(Changes, UpgradeKeepsStateByNameAndGoesBackIfItCannotStart) {
  startCounting(words("first"));
  const Outcome broken = upgradeTo(words("broken"));
  EXPECT_EQ(broken.status, 1);
  EXPECT_THAT(broken.err, AllOf(HasSubstr("goes on as it was"), HasSubstr("this version cannot start")));
  awaitProgress();
  EXPECT_THAT(upgradeTo(words("stuck") + Command{"-Dmillrace.trial-ms=500"}).err,
              AllOf(HasSubstr("goes on as it was"), HasSubstr("did not start within 500 ms")));
  succeed({"pack", programPath("operated"), "-o", dir_ / "package"});
  succeed({"upgrade", "words", dir_ / "package"});
  ASSERT_EQ(upgradeTo(words("second")).status, 0);
  submitter_->awaitOut("version second");
  finishAtFullSpeed("second");
}

TEST_F(Changes, ThatWouldLoseStateAreRefusedBeforeAnythingStops) {
  startCounting(words("second"));
  const int worker = cluster_.status("words").workers(0).pid();
  EXPECT_THAT(millrace({"rescale", "words", "count=3"}).err,
              HasSubstr("unit 'count' has the state 'seen', which cannot be split"));
  EXPECT_THAT(upgradeTo(words("renamed")).err, HasSubstr("no longer has the state 'counts'"));
  EXPECT_THAT(millrace({"rescale", "words", "cuont=3"}).err, HasSubstr("did you mean 'count'?"));
  EXPECT_THAT(millrace({"rescale", "words", "lines=0"}).err, HasSubstr("cannot have 0 tasks"));
  EXPECT_THAT(millrace({"rescale", "words", "lines=1000", "words=1000", "files=1000"}).err,
              HasSubstr("could not start again"));
  EXPECT_EQ(cluster_.status("words").workers(0).pid(), worker);
  succeed({"rescale", "words", "count=3", "--drop-state", "count"});
}

TEST_F(Changes, SavepointStartsAnotherShapeAnywhere) {
  startCounting(words("first"));
  succeed({"rescale", "words", "count=3"});
  EXPECT_THAT(millrace({"stop", "words", "--to", dir_.path()}).err, HasSubstr("is not empty"));
  const std::string first = linesOf(succeed({"stop", "words"})).at(0);
  EXPECT_THAT(submitter_->wait().err, HasSubstr("stopped with a savepoint"));
  EXPECT_THAT(readParts(dir_ / "out"), IsEmpty());
  EXPECT_THAT(cluster_.run(words("renamed") + Command{"--from-savepoint", first}).err,
              HasSubstr("no longer has the state 'counts'"));
  startCounting(words("first") + Command{"--from-savepoint", first});
  succeed({"stop", "words", "--to", dir_ / "second"});
  expectExactCounts(cluster_.run(words("second", "0") + Command{"--local", "--from-savepoint", dir_ / "second"}));
}

TEST_F(Changes, RescaledRunResumesInItsStateDirectory) {
  const Command kept{"--state-dir", dir_ / "state"};
  startCounting(words("first") + kept);
  succeed({"rescale", "words", "count=5"});
  succeed({"kill", "words"});
  expectExactCounts(cluster_.run(words("first", "0") + kept + Command{"--remote"}));
}

TEST_F(Changes, CopyOfASavepointLosesNoRowAndAnUpgradeRunsItsSetup) {
  writeFile(dir_ / "rows", rows(0, 20000));
  const auto job = [&](const std::string& table, int rate) {
    writeFile(dir_ / "job.yaml", fmt::format(R"(name: words
units:
  in: {{type: line-input, options: {{path: {0}/rows, rate: {2}}}}}
  db: {{type: sqlite-output, options: {{database: {0}/db, table: {1}, setup: CREATE TABLE IF NOT EXISTS {1} (line)}}}}
streams: [{{from: in, to: db, grouping: shuffle}}]
)",
                                             dir_.path().string(), table, rate));
    return dir_ / "job.yaml";
  };
  succeed({"submit", job("a", 100), "--detach"});
  awaitProgress();
  succeed({"upgrade", "words", job("b", 100)});
  succeed({"stop", "words", "--to", dir_ / "saved"});
  fs::copy(dir_ / "saved", dir_ / "copy", fs::copy_options::recursive);
  succeed({"submit", job("b", 100), "--from-savepoint", dir_ / "saved", "--detach"});
  const std::uint64_t first = cluster_.status("words").checkpoint().id();
  await("some commits", [&] { return cluster_.status("words").checkpoint().id() > first + 3; });
  succeed({"kill", "words", "--force"});
  succeed({"submit", job("b", 0), "--from-savepoint", dir_ / "copy"});
  EXPECT_EQ(SqliteFile(dir_ / "db").query("SELECT count(*) FROM (SELECT * FROM a UNION SELECT * FROM b)"), "20000\n");
}

TEST_F(Changes, SlavesDrainWithoutARestartAndTakeWorkAgain) {
  startCounting(words("first"));
  const auto slaves = [&] {
    std::vector<std::string> ids;
    const pb::TopologyView view = cluster_.awaitState("words", "running");
    for (const pb::WorkerView& worker : view.workers()) ids.push_back(worker.slave());
    return ids;
  };
  const std::vector<std::string> both = slaves();
  succeed({"drain", both[0]});
  EXPECT_THAT(slaves(), ElementsAre(both[1]));
  EXPECT_THAT(millrace({"drain", both[1]}).err, HasSubstr("has nowhere to go"));
  succeed({"drain", both[0], "--undo"});
  cluster_.startSlave(2);
  succeed({"rebalance", "words"});
  EXPECT_EQ(slaves().size(), 3);
  cluster_.slave(2).signal(SIGTERM);
  EXPECT_EQ(cluster_.slave(2).wait().status, 0);
  await("the move", [&] { return cluster_.status("words").change().stage() == pb::Change::DONE; });
  EXPECT_THAT(slaves(), ::testing::UnorderedElementsAreArray(both));
  EXPECT_EQ(cluster_.status("words").restarts(), 0);
  finishAtFullSpeed("first");
}

TEST_F(Changes, FollowedFilesAndOpenPartsMoveToOtherTasks) {
  const auto write = [&](int round) {
    for (int file = 0; file < 6; ++file)
      append(dir_ / fmt::format("logs/{}", file), rows(600 * round + 100 * file, 600 * round + 100 * file + 100));
    await("the rows",
          [&] { return cluster_.awaitState("words", "running").units(0).counters().emitted() >= 600U * (round + 1); });
  };
  makeDirectories(dir_ / "logs");
  writeFile(dir_ / "job.yaml", fmt::format(R"(name: words
units:
  in: {{type: line-input, parallelism: 2, options: {{path: {0}/logs, follow: true}}}}
  out: {{type: file-output, parallelism: 2, options: {{directory: {0}/out, roll-after: 1h}}}}
  db: {{type: sqlite-output, parallelism: 2, options: {{database: {0}/db, table: t, setup: CREATE TABLE IF NOT EXISTS t (line)}}}}
streams: [{{from: in, to: out, grouping: local-or-shuffle}}, {{from: in, to: db, grouping: shuffle}}]
)",
                                           dir_.path().string()));
  succeed({"submit", dir_ / "job.yaml", "--detach"});
  int round = 0;
  for (const char* count : {"4", "1", "3"}) {
    write(round++);
    succeed(
        {"rescale", "words", fmt::format("in={}", count), fmt::format("out={}", count), fmt::format("db={}", count)});
  }
  write(round);
  succeed({"kill", "words"});
  EXPECT_TRUE(readParts(dir_ / "out") == sorted(linesOf(rows(0, 2400))));
  EXPECT_EQ(SqliteFile(dir_ / "db").query("SELECT count(*), count(DISTINCT line) FROM t"), "2400|2400\n");
}

class RescaledTimeJobs : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, RescaledTimeJobs,
                         ::testing::Values("sliding", "unkeyed", "session", "sliding_count", "interval_join",
                                           "table_join", "deduplication_within"),
                         [](const auto& job) { return job.param; });

TEST_P(RescaledTimeJobs, EqualSqlite) {
  const TempDir dir;
  const Cluster cluster;
  const scenarios::TimeTrial trial{GetParam(), 1, 24000};
  const auto submitter =
      cluster.start({"time_trial", trial.job, "1", "24000", dir.path(), "--remote", "-Dmillrace.checkpoint-ms=40"});
  awaitLines(dir.path(), 1);
  const std::string unit = GetParam() == "deduplication_within" ? "unique" : "result";
  for (const char* count : {"=5", "=2"}) {
    const Outcome outcome = cluster.run({"millrace", "rescale", "trial", unit + count});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(readParts(dir.path()) == answerTo(trial));
}

}  // namespace
}  // namespace millrace::test
