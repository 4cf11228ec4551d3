#include "tests/support/rows.h"

namespace millrace::test {
namespace {

using ::testing::SizeIs;

Command convert(const std::string& from, const std::string& to) {
  return {"convert_files", "--in-path", from, "--out-directory", to, "-Dmillrace.checkpoint-ms=50"};
}

class Convert : public Everywhere {};
MILLRACE_RUN_EVERYWHERE(Convert);

TEST_P(Convert, DirectoryOfTablesAsTheyWereSaved) {
  writeFile(dir_ / "in/a.csv", "id,name\n007,Ann\n");
  writeFile(dir_ / "in/b.CSV", "Staff\r\n\r\nName ;ID\r\n\"B\nb\";2");
  writeFile(dir_ / "in/c.csv", "");
  shell(fmt::format("cd {}; printf 'id,name\\n3,C\\n' | gzip >d.csv.gz; printf 'id,name\\n4,D\\n' | zstd >e.csv.zst",
                    dir_ / "in"));
  const Outcome outcome = run(convert(dir_ / "in", dir_ / "out") + Command{"--out-format", "jsonl"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.err, HasSubstr("b.CSV': passing over 1 row above the header"));
  const std::vector<std::string> records = readParts(dir_ / "out");
  EXPECT_THAT(records, ElementsAre(R"({"id":"007","name":"Ann"})", R"({"id":"2","name":"B\nb"})",
                                   R"({"id":"3","name":"C"})", R"({"id":"4","name":"D"})"));
  EXPECT_EQ(sorted(linesOf(Child({"millrace", "peek", dir_ / "in"}).wait().out)), records);
  EXPECT_THAT(linesOf(Child({"millrace", "peek", dir_ / "in", "--limit", "2"}).wait().out), SizeIs(2));

  writeFile(dir_ / "in/f.csv", "id,name,age\n5,E,50\n");
  EXPECT_THAT(run(convert(dir_ / "in", dir_ / "more") + Command{"--out-format", "jsonl"}).err,
              HasSubstr("f.csv': it has the columns id, name, age"));
}

TEST_P(Convert, MalformedRecordStopsTheRunUnlessItHasSomewhereToGo) {
  std::string text = "n,text\n";
  for (int row = 0; row < 20000; ++row) text += row == 15000 ? "oops,\"a\nb\"\n" : fmt::format("{},\"a\nb\"\n", row);
  writeFile(dir_ / "in.csv", text);
  const Command command = convert(dir_ / "in.csv", dir_ / "out") +
                          Command{"--in-types", "n=int", "--out-format", "jsonl", "--out-overwrite"};
  const Outcome stopped = run(command);
  EXPECT_EQ(stopped.status, 1);
  EXPECT_THAT(stopped.err, AllOf(HasSubstr("in.csv', line 30002: in column 'n', 'oops' is not a whole number"),
                                 Not(HasSubstr("restart"))));
  ASSERT_EQ(run(command + Command{"--rejects", dir_ / "bad"}).status, 0);
  EXPECT_THAT(readParts(dir_ / "out"), SizeIs(19999));
  EXPECT_THAT(readParts(dir_ / "bad"),
              ElementsAre(HasSubstr(R"(in.csv","line":30002,"record":"oops,\"a\nb\"","reason":"in column)")));
}

TEST_P(Convert, RecordThatIsNotTextIsRejectedAsBytes) {
  writeFile(dir_ / "in.csv", "a,b\n1,\xe9\n2,x\n");
  ASSERT_EQ(run(convert(dir_ / "in.csv", dir_ / "out") + Command{"--rejects", dir_ / "bad"}).status, 0);
  EXPECT_THAT(readParts(dir_ / "bad"), ElementsAre(HasSubstr(R"("record":"312ce9")")));
}

TEST_P(Convert, StandardInputIsForLocalRunsAndCannotReplay) {
  const std::string script = fmt::format("seq 3 | gzip | exec {} --in-path - --out-directory {} \"$0\"",
                                         programPath("convert_files"), dir_ / "out");
  const Outcome outcome = run({"/bin/bash", "-c", script});
  EXPECT_THAT(outcome.err, HasSubstr("input 'in' reads a pipe, which cannot replay"));
  EXPECT_EQ(outcome.status, cluster_ ? 1 : 0);
  if (cluster_) {
    EXPECT_THAT(outcome.err, HasSubstr("do not reach a cluster"));
  } else {
    EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("1", "2", "3"));
  }
}

TEST(Peek, DamagedOrForeignBytesAreNamed) {
  const TempDir dir;
  const auto peek = [&](const std::string& make, const Command& flags = {}) {
    shell(fmt::format("cd {}; {{ {}; }} >file", dir.path().string(), make));
    const Outcome outcome = Child(Command{"millrace", "peek", dir / "file"} + flags).wait();
    return outcome.status == 0 ? outcome.out : outcome.err;
  };
  for (const char* tool : {"gzip", "zstd"}) {
    EXPECT_EQ(peek(fmt::format("echo a | {0}; {0} </dev/null; echo b | {0}", tool)),
              "{\"line\":\"a\"}\n{\"line\":\"b\"}\n")
        << tool;
    EXPECT_EQ(peek(fmt::format("{} </dev/null", tool)), "") << tool;
    for (const char* damage :
         {"head -c -5 whole", "head -c -8 whole; printf 12345678", "cat whole; echo and more text"})
      EXPECT_THAT(peek(fmt::format("seq 50000 | {} >whole; {}", tool, damage)), HasSubstr("is damaged or cut short"))
          << tool << damage;
  }
  EXPECT_THAT(peek("echo a >a; tar cz a"), HasSubstr("is a zip or tar archive"));
  EXPECT_EQ(peek(R"(printf 'caf\xe9\n')"), "{\"line\":\"caf\\udce9\"}\n");
  EXPECT_EQ(peek(R"(printf 'a\n\x80\n')", {"--format", "csv", "--encoding", "windows-1252"}), "{\"a\":\"€\"}\n");
  EXPECT_EQ(peek(R"(printf 'a\tb\r\n1\t2\r\n' | iconv -t utf-16)", {"--format", "tsv", "--encoding", "utf-16"}),
            "{\"a\":\"1\",\"b\":\"2\"}\n");
}

TEST(FileInput, RestartsPartwayThroughADirectoryCountEachLineOnce) {
  const TempDir dir;
  const Cluster cluster;
  for (int file = 0; file < 12; ++file)
    writeFile(dir / fmt::format("in/{}.csv", file), "text\n" + rows(file * 1000, (file + 1) * 1000));
  writeFile(dir / "in/large.csv", "text\n" + rows(12000, 40000));
  shell(fmt::format("cd {}; gzip 1*.csv; zstd -q --rm 2.csv", dir / "in"));
  const auto submitter = cluster.start(convert(dir / "in", dir / "out") +
                                       Command{"--remote", "--in-rate", "15000", "--out-roll-after", "300ms"});
  for (const std::size_t lines : {1, 10000}) {
    awaitLines(dir / "out", lines);
    killAWorker(cluster, "convert_files");
  }
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(readParts(dir / "out") == sorted(linesOf(rows(0, 40000))));
  EXPECT_THAT(namesIn(dir / "out"), ::testing::Each(::testing::MatchesRegex("_SUCCESS|part-.*")));
}

TEST(FileInput, RunsWhereItsLabelIsAndFailsWhereItsFilesAreNot) {
  const TempDir dir;
  const Cluster cluster(1);
  writeFile(dir / "in", rows(0, 10));
  const auto submitter =
      cluster.start(convert(dir / "in", dir / "out") + Command{"--remote", "--label", "disk", "--in-follow"});
  submitter->awaitErr("unit 'in' needs a slave with the label 'disk'");
  const auto slave = cluster.start({"millrace-slave", "--dir", dir / "slave", "--label", "ssd,disk"});
  awaitLines(dir / "out", 10);
  const pb::TopologyView view = cluster.status("convert_files");
  ASSERT_THAT(view.workers(), SizeIs(1));
  EXPECT_EQ(parentOf(view.workers(0).pid()), slave->pid());
  EXPECT_THAT(cluster.run({"millrace", "slaves"}).out, HasSubstr("ssd,disk"));
  for (const Command& flags : {Command{}, Command{"--in-follow"}}) {
    const Outcome missing = cluster.run(convert(dir / "nowhere/*.log", dir / "none") +
                                        Command{"--remote", "--label", "disk", "--name", "x"} + flags);
    EXPECT_EQ(missing.status, 1);
    EXPECT_THAT(missing.err, HasSubstr("nowhere"));
  }
}

TEST(FileOutput, StoppedWithFilesOpenShowsEveryCheckpointedRow) {
  const TempDir dir;
  const Cluster cluster;
  writeFile(dir / "in", rows(0, 100));
  const auto submitter =
      cluster.start(convert(dir / "in", dir / "out") +
                    Command{"--remote", "--in-follow", "--out-roll-after", "1h", "--out-compression", "gzip"});
  pb::TopologyView view;
  await("the rows", [&] {
    return (view = cluster.status("convert_files")).units_size() == 2 && view.units(1).counters().executed() == 100;
  });
  await("checkpoints", [&] { return cluster.status("convert_files").checkpoint().id() > view.checkpoint().id() + 3; });
  EXPECT_THAT(readParts(dir / "out"), IsEmpty());
  cluster.run({"millrace", "kill", "--force", "convert_files"});
  submitter->wait();
  EXPECT_EQ(shell("zcat " + dir / "out/part-*.gz"), rows(0, 100));
}

}  // namespace
}  // namespace millrace::test
