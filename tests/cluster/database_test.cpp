

#include <csignal>

#include "tests/support/postgres.h"
#include "tests/support/rows.h"
#include "tests/support/sqlite_file.h"

namespace millrace::test {
namespace {

constexpr int kRows = 20000;

class Tables : public ::testing::TestWithParam<std::string> {
 protected:
  Tables() {
    isPostgres() ? void(postgres_.emplace()) : void(sqlite_.emplace(dir_ / "file.db"));
    std::string text = "n,k\n";
    for (int row = 1; row <= kRows; ++row) text += fmt::format("{},{}\n", row, row % 100);
    writeFile(dir_ / "numbers.csv", text);
  }

  static bool isPostgres() { return GetParam() == "postgres"; }
  std::string query(const std::string& sql) { return postgres_ ? postgres_->query(sql) : sqlite_->query(sql); }
  Command load(const std::string& file, const std::string& table = "t") const {
    return {"load_table",
            "--path",
            dir_ / file,
            "--table",
            table,
            "--" + GetParam(),
            postgres_ ? postgres_->connection() : dir_ / "file.db",
            "-Dmillrace.checkpoint-ms=50"};
  }
  Command loadNumbers() const { return load("numbers.csv") + Command{"--types", "n=int,k=int", "--rate", "8000"}; }
  void awaitRows(int count) {
    await("rows in the table", [&] { return std::stoi(query("SELECT count(*) FROM t")) >= count; });
  }
  void expectEachRowOnce() {
    EXPECT_EQ(query("SELECT count(*), count(DISTINCT n), max(n) FROM t"), fmt::format("{0}|{0}|{0}\n", kRows));
    EXPECT_EQ(query("SELECT count(*) FROM millrace_staged_v1"), "0\n");
  }

  TempDir dir_;
  std::optional<Postgres> postgres_;
  std::optional<SqliteFile> sqlite_;
};
INSTANTIATE_TEST_SUITE_P(, Tables, ::testing::Values("postgres", "sqlite"),
                         [](const auto& kind) { return kind.param; });

TEST_P(Tables, ValuesAndNamesStayText) {
  writeFile(
      dir_ / "in.jsonl",
      R"({"a\";b":"'); DROP TABLE t;--\t\\N\n\\.\né","select":true,"t":"2024-05-01T12:00:00.5Z","j":{"x":[1,"\\"]},"d":0.1})"
      "\n{\"a\\\";b\":\"\"}\n");
  const std::string table = R"("t""; --")";
  const Outcome outcome = Child(load("in.jsonl", "t\"; --") +
                                Command{"--columns", "a\";b,select,t,j,d", "--types", "t=timestamp", "--setup",
                                        "CREATE TABLE IF NOT EXISTS " + table +
                                            R"( ("a"";b" TEXT, "select" BOOLEAN, t TIMESTAMPTZ, j JSON, d FLOAT))"})
                              .wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(query("SELECT * FROM " + table + " WHERE d IS NOT NULL"),
            fmt::format("'); DROP TABLE t;--\t\\N\n\\.\né|{}|{{\"x\":[1,\"\\\\\"]}}|0.1\n",
                        isPostgres() ? "t|2024-05-01 12:00:00.5+00" : "1|2024-05-01T12:00:00.5Z"));
  EXPECT_EQ(query("SELECT count(*) FROM " + table + R"( WHERE "a"";b" = '' AND j IS NULL)"), "1\n");
}

TEST_P(Tables, EachRowIsInsertedOnceThroughCrashes) {
  query("CREATE TABLE t (n BIGINT, k BIGINT)");
  const Cluster cluster;
  const auto submitter = cluster.start(loadNumbers() + Command{"--remote"});
  for (const int count : {1, kRows / 4}) {
    awaitRows(count);
    killAWorker(cluster, "load_table");
  }
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_THAT(submitter->err(), HasSubstr("guarantee: exactly-once\n"));
  expectEachRowOnce();
}

TEST_P(Tables, UpsertKeepsTheLastRowOfEachKeyThroughACrash) {
  query("CREATE TABLE t (n BIGINT, k BIGINT PRIMARY KEY)");
  const Command command = loadNumbers() + Command{"--upsert-by", "k", "--state-dir", dir_ / "state"};
  {
    const Child first(command);
    awaitRows(100);
  }
  const Outcome resumed = Child(command).wait();
  ASSERT_EQ(resumed.status, 0) << resumed.err;
  EXPECT_EQ(query("SELECT count(*), min(n), max(n) FROM t"), fmt::format("100|{}|{}\n", kRows - 99, kRows));
}

TEST_P(Tables, OutageShowsInTheStatusAndLosesNothing) {
  query("CREATE TABLE t (n BIGINT, k BIGINT)");
  const Cluster cluster;
  const auto submitter = cluster.start(loadNumbers() + Command{"--remote"});
  awaitRows(1);
  isPostgres() ? postgres_->stop() : void(query("BEGIN EXCLUSIVE"));
  std::string status;
  await("the trouble", [&] {
    return (status = cluster.run({"millrace", "status", "load_table"}).out).find("trouble") != std::string::npos;
  });
  EXPECT_THAT(status, HasSubstr(isPostgres() ? "PostgreSQL" : "database is locked"));
  status += cluster.run({"millrace", "status", "load_table", "--json"}).out;
  isPostgres() ? postgres_->start() : void(query("COMMIT"));
  const Outcome outcome = submitter->wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(status + outcome.err, Not(HasSubstr(Postgres::kPassword)));
  EXPECT_EQ(cluster.status("load_table").restarts(), 0);
  expectEachRowOnce();
}

TEST_P(Tables, RefusedRowsWaitUntilTheTableIsMended) {
  const Command command = loadNumbers() + Command{"--state-dir", dir_ / "state"};
  query("CREATE TABLE t (n BIGINT)");
  EXPECT_THAT(Child(command).wait().err, HasSubstr(isPostgres() ? "column \"k\"" : "no column named k"));
  query("ALTER TABLE t ADD k BIGINT; CREATE UNIQUE INDEX strict ON t (k)");
  const Outcome refused = Child(command).wait();
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr(isPostgres() ? "duplicate key" : "UNIQUE constraint failed"));
  query("DROP INDEX strict");
  ASSERT_EQ(Child(command).wait().status, 0);
  expectEachRowOnce();
}

TEST_P(Tables, DatabaseThatHasLostRowsIsNoticed) {
  query("CREATE TABLE t (n BIGINT, k BIGINT)");
  const Command command = loadNumbers() + Command{"--state-dir", dir_ / "state"};
  Child first(command);
  awaitRows(1);
  first.signal(SIGINT);
  first.wait();
  query("DELETE FROM millrace_commits_v1");
  EXPECT_THAT(Child(command).wait().err, HasSubstr("the database lacks rows that this run has written"));
}

TEST(PostgresOutput, WrongPasswordFailsAtOnceAndIsNeverShown) {
  const TempDir dir;
  const Postgres postgres;
  writeFile(dir / "in", "line\n");
  for (const std::string& connection :
       {postgres.connection("wr0ng"), postgres.connection("x wr0ng"), std::string("postgresql://u:x@wr0ng@127.0.0.1/d"),
        std::string("postgresql://u:wr0ng/x@127.0.0.1/d")}) {
    const Outcome outcome =
        Child({"load_table", "--path", dir / "in", "--table", "t", "--postgres", connection}).wait();
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("password"), Not(HasSubstr("wr0ng"))));
  }
}

}  // namespace
}  // namespace millrace::test
