#include <fmt/core.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "tests/support/yaml_runs.h"

namespace millrace::test {
namespace {

class Languages : public YamlRuns {
 protected:
  /// The client travels as a resource.
  Command counting(const std::string& text, const std::string& habits, const Command& flags = {}) {
    writeFile(dir_ / "in.txt", text);
    return Command{"multilang_wordcount", "--input",
                   dir_ / "in.txt",       "--output",
                   dir_ / "out",          "--overwrite",
                   "--resource",          std::string(MILLRACE_SOURCE) + "/tests/topologies/client.py",
                   "--command",           fmt::format("MARKER={} python3 client.py {}", dir_ / "marker", habits)} +
           flags;
  }
  Outcome expectCounts(const Corpus& corpus, const std::string& habits, const Command& flags = {}) {
    Outcome outcome = run(counting(corpus.text, habits, flags));
    EXPECT_EQ(outcome.status, 0) << habits << outcome.err;
    EXPECT_TRUE(readParts(dir_ / "out") == corpus.counts) << habits;
    return outcome;
  }
  static std::string spoutJob(const std::string& habits) {
    return fmt::format(R"(
resources: ${{SOURCE}}/tests/topologies/client.py
units:
  spout: {{type: shell-input, options: {{command: python3 client.py spout {}, fields: line, reliable: true}}}}
  bolt:
    type: shell-output
    options: {{command: python3 client.py fails, fields: word, environment: {{MARKER: ${{DIR}}/marker}}}}
  print: {{type: print}}
streams:
  - {{from: spout, to: bolt, grouping: shuffle}}
  - {{from: bolt, to: print, grouping: local-or-shuffle}}
)",
                       habits);
  }
};
MILLRACE_RUN_EVERYWHERE(Languages);

TEST_P(Languages, ClientsOfEveryHabitCountExactly) {
  const Corpus corpus(20000);
  for (const char* habits : {"", "asks", "whole-writes"})
    EXPECT_THAT(expectCounts(corpus, habits, {"-Dmillrace.checkpoint-ms=50"}).err, HasSubstr("exactly-once"));
}

TEST_P(Languages, ChildThatNeverAcksCostsOneTimeOutUnlessThatIsSaid) {
  const Corpus corpus(20000);
  EXPECT_THAT(expectCounts(corpus, "never-acks", {"--timeout", "3s"}).err, HasSubstr("without ack or fail"));
  EXPECT_THAT(expectCounts(corpus, "never-acks", {"--no-acks"}).err, Not(HasSubstr("without ack or fail")));
}

TEST_P(Languages, ChildGetsALastTick) { expectCounts(Corpus(500), "batches acks-early", {"--tick", "1h"}); }

TEST_P(Languages, TimesComeBackAsTimes) {
  writeFile(dir_ / "in.csv", "at\n2024-01-01 00:00:10\n2024-01-01 00:00:20\n");
  EXPECT_THAT(printedBy(R"(
units:
  rows: {type: file-input, options: {path: ${DIR}/in.csv, types: {at: timestamp}}, event-time: {field: at}}
  echo: {type: shell-output, options: {command: python3 ${SOURCE}/tests/topologies/client.py echoes, fields: at, timestamps: at}}
  minutes: {type: window, options: {length: 1m, time: at, aggregates: count}}
  print: {type: print}
streams: [{from: rows, to: echo, grouping: shuffle}, {from: echo, to: minutes}, {from: minutes, to: print, grouping: shuffle}]
)"),
              ElementsAre(HasSubstr(R"("window_end":"2024-01-01T00:01:00Z","count":2)")));
}

TEST_P(Languages, SamplesOwnBoltPassesAnyBytesAndLongLines) {
  writeFile(dir_ / "in.txt", "caf\xe9 \xF0\x9F\x98\x80 \"a\\\x01 end\n" + std::string(3000000, 'x') + " end\n");
  const Outcome outcome = run({"multilang_wordcount", "--input", dir_ / "in.txt", "--output", dir_ / "out", "--command",
                               std::string("python3 ") + MILLRACE_SOURCE "/samples/multilang_wordcount/split.py"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(readParts(dir_ / "out") == sorted({"caf\xe9\t1", "\xF0\x9F\x98\x80\t1", "\"a\\\x01\t1", "end\t2",
                                                 std::string(3000000, 'x') + "\t1"}));
}

TEST_P(Languages, StrayTextAndMuchStandardErrorGoToTheLog) {
  const Outcome outcome = expectCounts(Corpus(3000), "noisy");
  EXPECT_THAT(outcome.err,
              AllOf(HasSubstr("stdout: stray {text}"), HasSubstr("stdout: no line end"), HasSubstr("stderr: xxx")));
  EXPECT_EQ(outcome.out, "");
}

TEST_P(Languages, EndWaitsForAChildThatWorksOnTicks) { expectCounts(Corpus(5000), "batches", {"--tick", "300ms"}); }

TEST_P(Languages, ChildThatNeverFinishesItsTuplesIsNoSuccess) {
  const Outcome outcome = run(counting("a\n", "batches", {"--timeout", "2s", "-Dmillrace.retries=0"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("has not answered 1 tuple"));
}

TEST_P(Languages, SlowChildWithABacklogLives) {
  std::string text;
  for (int line = 0; line < 120; ++line) text += "word\n";
  const Outcome outcome = run(counting(text, "slow", {"--timeout", "3s", "--parallelism", "1"}));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("finished"), Not(HasSubstr("restart"))));
  EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("word\t120"));
}

TEST_P(Languages, ChildThatHangsIsRestarted) {
  const Outcome outcome = run(counting("a\ntrouble\nb a\n", "hangs", {"--timeout", "3s"}));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("hangs: it has not answered"), HasSubstr("finished after 1 restart")));
  EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("a\t2", "b\t1", "trouble\t1"));
}

TEST_P(Languages, ChildThatExitsWithZeroIsAFailure) {
  const Outcome outcome = run(counting("a\ntrouble\n", "exits", {"-Dmillrace.retries=0"}));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("exited with status 0 though it was not asked to end"));
  EXPECT_FALSE(fs::exists(dir_ / "out/_SUCCESS"));
}

TEST_P(Languages, FailedTupleThatNoInputReplaysIsNotLost) {
  EXPECT_THAT(run(counting("a\ntrouble\n", "fails")).err, HasSubstr("failed the tuple (line=\"trouble\")"));
  EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("a\t1", "trouble\t1"));
}

TEST_P(Languages, HungChildDiesWithItsWorker) {
  const auto submitter = start(counting("trouble\n", "hangs"));
  await("the child to hang", [&] { return fs::exists(dir_ / "marker"); });
  std::vector<int> children;
  for (const fs::path& process : listDirectory("/proc")) {
    std::string variables;
    errorOf([&] { variables = readFile(process / "environ"); });
    if (variables.find("MARKER=" + dir_ / "marker") != std::string::npos)
      children.push_back(std::stoi(process.filename()));
  }
  ASSERT_THAT(children, Not(IsEmpty()));
  if (!cluster_) submitter->signal(SIGKILL);
  for (std::size_t slave = 0; cluster_ && slave < 2; ++slave) cluster_->slave(slave).signal(SIGKILL);
  await("the children to end", [&] { return std::ranges::none_of(children, isRunning); });
}

TEST_P(Languages, SpoutGetsAcksAndReplaysWhatABoltFails) {
  for (const char* habits : {"", "asks ignores-activate"}) {
    discard(dir_ / "marker");
    EXPECT_THAT(printedBy(spoutJob(habits)),
                ElementsAre(R"({"word":"one"})", R"({"word":"trouble"})", R"({"word":"two"})", R"({"word":"two"})"));
    EXPECT_THAT(told_,
                AllOf(HasSubstr("at-least-once"), HasSubstr("acked 0"), HasSubstr("acked 1"), HasSubstr("acked 2")));
  }
}

TEST_P(Languages, ChildKnowsItsContextEmitsDirectlyAndReports) {
  writeFile(dir_ / "in.txt", "x\n");
  const std::vector<std::string> lines = printedBy(R"(
resources: [{path: ${SOURCE}/tests/topologies/client.py, name: lib/bolt.py}]
config: {target: 3, code: "007", timeout: 60}
units:
  lines: {type: line-input, options: {path: ${DIR}/in.txt}}
  bolt:
    type: shell-output
    options: {command: python3 lib/bolt.py asks describes, fields: [conf, context], streams: {aimed: [ids, source]}, direct: aimed}
  print: {type: print}
streams:
  - {from: lines, to: bolt, keys: line}
  - {from: bolt, to: print, grouping: global}
  - {from: bolt, stream: aimed, to: print, grouping: direct}
)",
                                                   {"--status"});
  ASSERT_EQ(lines.size(), 2);
  auto setup = nlohmann::json::parse(lines[0]);
  EXPECT_EQ(setup["conf"]["code"], "007");
  EXPECT_EQ(setup["conf"]["timeout"], 60);
  EXPECT_EQ(setup["conf"]["topology.name"], "job");
  EXPECT_EQ(setup["context"]["taskid"], 2);
  EXPECT_EQ(setup["context"]["task->component"].dump(), R"({"1":"lines","2":"bolt","3":"print"})");
  EXPECT_EQ(setup["context"]["source->stream->grouping"].dump(),
            R"({"lines":{"default":{"fields":["line"],"type":"FIELDS"}}})");
  EXPECT_EQ(lines[1], R"({"ids":[3],"source":"lines"})");
  EXPECT_THAT(told_, AllOf(HasSubstr("[warning] a warning"), HasSubstr("[error] an error"),
                           ::testing::ContainsRegex("seen +.*7")));
}

TEST_P(Languages, ValuesComeBackAsTheyWent) {
  const std::string record = R"({"a":[1,-2.5,1e+300,null,true,{"b":"é\n\u0000"}],"c":9223372036854775807,"d":2.0})";
  writeFile(dir_ / "in.jsonl", record);
  EXPECT_THAT(printedBy(R"(
units:
  rows: {type: file-input, options: {path: ${DIR}/in.jsonl}}
  echo: {type: shell-output, options: {command: python3 ${SOURCE}/tests/topologies/client.py echoes, fields: record}}
  print: {type: print}
streams: [{from: rows, to: echo, grouping: shuffle}, {from: echo, to: print, grouping: shuffle}]
)"),
              ElementsAre(record));
  EXPECT_THAT(told_, HasSubstr("unless the option 'stateless'"));
}

}  // namespace
}  // namespace millrace::test
