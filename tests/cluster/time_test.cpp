#include <csignal>

#include "tests/support/rows.h"
#include "tests/support/sqlite_file.h"

namespace millrace::test {
namespace {

class TimeJobs : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, TimeJobs,
                         ::testing::Values("sliding", "session", "sliding_count", "window_join", "interval_join",
                                           "table_join"),
                         [](const auto& job) { return job.param; });

TEST_P(TimeJobs, EqualSqliteThoughAWorkerIsKilled) {
  const TempDir dir;
  const Cluster cluster;
  const scenarios::TimeTrial trial{GetParam(), 1, 9000};
  const auto submitter =
      cluster.start({"time_trial", trial.job, "1", "9000", dir.path(), "--remote", "-Dmillrace.checkpoint-ms=40"});
  awaitLines(dir.path(), 1);
  killAWorker(cluster, "trial");
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(readParts(dir.path()) == answerTo(trial));
}

class TimeSamples : public Everywhere {
 protected:
  Command stats(const Command& more = {}) const {
    return Command{"window_stats", "--input", dir_ / "in.csv", "--time", "When",     "--key",     "count",
                   "--value",      "price",   "--window",      "60s",    "--output", dir_ / "out"} +
           more;
  }
  std::vector<std::string> statsRows() const {
    std::vector<std::string> lines = readParts(dir_ / "out");
    EXPECT_GT(std::erase(lines, "window_start,key,count,sum,min,max"), 0);
    return lines;
  }
  static std::string request(const char* time, const char* path, int status = 200) {
    return fmt::format(R"(127.0.0.1 - - [01/May/2024:{} +0200] "GET {} HTTP/1.1" {} 5 "-" "a \"b\"")"
                       "\n",
                       time, path, status);
  }
};
MILLRACE_RUN_EVERYWHERE(TimeSamples);

TEST_P(TimeSamples, WindowStatsIsExactInAnyOrder) {
  writeFile(dir_ / "in.csv",
            "when;Count;price\n2024-05-01 12:01:00;007;2\n2024-05-01T14:00:59.9+02:00;007;0,1\n"
            "1969-12-31 23:59:59;\"a,b\";-1\n2024-05-01 12:00;007;0,2\n2024-05-01 12:00;x;\n");
  const Outcome outcome = run(stats({"--parallelism", "4"}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(statsRows(), ElementsAre("1969-12-31T23:59:00Z,\"a,b\",1,-1,-1,-1",
                                       "2024-05-01T12:00:00Z,007,2,0.30000000000000004,0.1,0.2",
                                       "2024-05-01T12:00:00Z,x,1,,,", "2024-05-01T12:01:00Z,007,1,2,2,2"));
}

TEST_P(TimeSamples, WindowStatsKeepsIntegersAndNamesARowWithNoTime) {
  writeFile(dir_ / "in.csv", "when,count,price\n2024-05-01,k,9007199254740993\n,k,1\n2024-05-01,k,100000000\n");
  EXPECT_THAT(run(stats()).err, HasSubstr("line 3: the column 'When' has no value"));
  ASSERT_EQ(run(stats({"--skip-bad", "--overwrite"})).status, 0);
  EXPECT_THAT(statsRows(), ElementsAre("2024-05-01T00:00:00Z,k,2,9007199354740993,100000000,9007199254740993"));
}

TEST(CrashTest, PassesAWindowThatCombines) {
  const TempDir dir;
  const Outcome outcome = Child({"time_trial", "tumbling", "0", "3000", dir.path(), "--crash-test"}).wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST_P(TimeSamples, FileOfOnlyBadRecordsHoldsNoWindowBack) {
  writeFile(dir_ / "access.log", request("12:00:01", "/a") + request("12:01:06", "/c"));
  writeFile(dir_ / "error.log", "garbage\n");
  const auto monitor = start({"log_monitor", "--input", dir_ / "*.log"});
  await("the first minute", [&] {
    append(dir_ / "error.log", "garbage\n");
    return monitor->out().find("2024-05-01T10:00:00Z requests=1") != std::string::npos;
  });
}

TEST_P(TimeSamples, StopAtACheckpointEmitsNoWindow) {
  std::string text = "when,count,price\n";
  for (int row = 0; row < 20000; ++row) text += "2024-05-01,k,1\n";
  writeFile(dir_ / "in.csv", text);
  const auto first = start(stats({"--state-dir", dir_ / "state", "--rate", "200", "-Dmillrace.checkpoint-ms=20"}));
  await("the run to start", [&] { return fs::exists(dir_ / "out"); });
  first->signal(SIGINT);
  EXPECT_EQ(first->wait().status, 130);
  EXPECT_THAT(readParts(dir_ / "out"), IsEmpty());
  Command longer = stats({"--state-dir", dir_ / "state"});
  std::ranges::replace(longer, std::string("60s"), std::string("2m"));
  EXPECT_THAT(run(longer).err, HasSubstr("windows of 120000000"));
  ASSERT_EQ(run(stats({"--state-dir", dir_ / "state"})).status, 0);
  EXPECT_THAT(statsRows(), ElementsAre("2024-05-01T00:00:00Z,k,20000,20000,1,1"));
}

TEST_P(TimeSamples, LogMonitorClosesMinutesWithFourTasksAndOneFileAndKeepsWhatIsLate) {
  writeFile(dir_ / "access.log", request("12:00:01", "/a?x=1") + request("12:00:59", "/b", 503) + "garbage\n" +
                                     request("12:01:02", "/c") + request("12:00:58", "/a") + request("12:01:06", "/c"));
  const auto monitor = start({"log_monitor", "--input", dir_ / "access.log", "--parallelism", "4"});
  monitor->awaitOut("2024-05-01T10:00:00Z requests=3 errors=1 top: \"/a\"=2 \"/b\"=1\n");
  append(dir_ / "access.log", request("12:00:30", "/late") + request("12:02:05", "/d"));
  monitor->awaitOut("2024-05-01T10:01:00Z requests=2 errors=0");
  if (cluster_) {
    await("the status", [&] {
      return cluster_->run({"millrace", "status", "log_monitor"}).out.find("1 tuple came too late") !=
             std::string::npos;
    });
  }
  monitor->signal(SIGINT);
  const Outcome outcome = monitor->wait();
  EXPECT_THAT(outcome.out, HasSubstr("2024-05-01T10:02:00Z requests=1"));
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("record=\"garbage\""), HasSubstr("1 tuple came too late, kept ")));
  const std::string kept =
      cluster_ ? cluster_->run({"millrace", "late", "log_monitor"}).out : shell("cat " + dir_ / "home/late/*/*");
  EXPECT_THAT(linesOf(kept), ElementsAre(HasSubstr(R"("tuple":{"time":"2024-05-01T10:00:30Z","path":"/late")")));
}

class Nexmark : public ::testing::Test {
 protected:
  /// With `|` between the values, and times in milliseconds.
  std::vector<std::string> rowsOf(const Command& flags) {
    const Outcome outcome =
        Child(Command{"nexmark", "--events", "250000", "--seed", "7", "--output", dir_ / "out", "--overwrite"} + flags)
            .wait();
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, Not(HasSubstr("late")));
    std::vector<std::string> lines = readParts(dir_ / "out");
    for (std::string& line : lines) {
      std::ranges::replace(line, '\t', '|');
      for (std::size_t at = line.find("2023-11-14T"); at != std::string::npos; at = line.find("2023-11-14T")) {
        const auto part = [&](std::size_t offset) { return std::stod(line.substr(at + offset, 6)); };
        const double seconds = 1699920000 + 3600 * part(11) + 60 * part(14) + part(17);
        line.replace(at, line.find('Z', at) + 1 - at, std::to_string(std::llround(seconds * 1000)));
      }
    }
    return lines;
  }

  void load(const std::string& stream, const std::string& columns) {
    std::string sql = fmt::format("CREATE TABLE {} ({});", stream, columns);
    for (std::string line : rowsOf({"--dump", stream, "--parallelism", "1"})) {
      line.resize(line.rfind('|'));
      for (std::size_t at = line.find('|'); at != std::string::npos; at = line.find('|', at))
        line.replace(at, 1, "','");
      sql += fmt::format("INSERT INTO {} VALUES ('{}');", stream, line);
    }
    database_.query(sql);
  }

  TempDir dir_;
  SqliteFile database_;
};

TEST_F(Nexmark, QueriesEqualSqlite) {
  load("persons", "id INT, name, city, state, time INT");
  load("auctions", "id INTEGER PRIMARY KEY, seller INT, category INT, time INT, expires INT");
  load("bids", "auction INT, bidder INT, price INT, time INT");
  database_.query(
      "CREATE TABLE sales AS SELECT id, seller, category, expires, max(price) AS price FROM auctions JOIN bids ON "
      "auction = id "
      "AND bids.time BETWEEN auctions.time AND expires GROUP BY id");
  const std::map<int, std::string> queries{
      {0, "SELECT *, printf('%.68c', 'x') FROM bids"},
      {1, "SELECT auction, bidder, price * 908 / 1000, time FROM bids"},
      {2, "SELECT auction, price FROM bids WHERE auction % 123 = 0"},
      {3,
       "SELECT name, city, state, a.id FROM persons p JOIN auctions a ON seller = p.id WHERE category = 10 AND state "
       "IN ('OR', 'ID', 'CA')"},
      {4, "SELECT 1699999200000, 1700002800000, category, sum(price) / count(*) FROM sales GROUP BY category"},
      {5,
       "WITH back(n) AS (VALUES (0), (1), (2), (3), (4)), c AS (SELECT (time / 2000 - n) * 2000 AS s, auction, "
       "count(*) AS c FROM bids, back GROUP BY 1, 2) "
       "SELECT s, s + 10000, auction, c FROM (SELECT *, max(c) OVER (PARTITION BY s) AS most FROM c) WHERE c = most"},
      {6,
       "SELECT seller, id, sum(price) OVER w / count(*) OVER w FROM sales WINDOW w AS (PARTITION BY seller ORDER BY "
       "expires, id ROWS 9 PRECEDING)"},
      {7,
       "SELECT auction, bidder, price, time FROM (SELECT *, max(price) OVER (PARTITION BY time / 10000) AS most FROM "
       "bids) WHERE price = most"},
      {8,
       "SELECT DISTINCT p.id, name, p.time / 10000 * 10000 FROM persons p JOIN auctions a ON seller = p.id AND a.time "
       "/ 10000 = p.time / 10000"},
      {11,
       "WITH g AS (SELECT *, coalesce(time - lag(time) OVER (PARTITION BY bidder ORDER BY time) > 10000, 1) AS starts "
       "FROM bids), "
       "s AS (SELECT *, sum(starts) OVER (PARTITION BY bidder ORDER BY time) AS n FROM g) "
       "SELECT min(time), max(time) + 10000, bidder, count(*) FROM s GROUP BY bidder, n"}};
  for (const auto& [query, sql] : queries) {
    std::vector<std::string> rows = rowsOf({"--query", std::to_string(query), "--parallelism", "3"});
    for (std::string& row : rows) row.resize(std::min(row.size(), query == 4 ? row.find('.') : row.size()));
    EXPECT_THAT(rows, Not(IsEmpty())) << query;
    EXPECT_TRUE(sorted(rows) == sorted(linesOf(database_.query(sql)))) << query;
  }
}

TEST(Expiry, FreesMemoryAndShrinksCheckpoints) {
  const Cluster cluster(1);
  const auto submitter = cluster.start({"scenario", "expiring", "--remote", "-Dmillrace.checkpoint-ms=50"});
  const auto storedBytes = [&] {
    return std::stoull(
        shell(fmt::format("du -sb {} 2>/dev/null || true", cluster.home() / "master/objects/checkpoints")));
  };
  const auto residentKilobytes = [&] {
    const std::string status = readFile(fmt::format("/proc/{}/status", cluster.status("expiring").workers(0).pid()));
    return std::stoull(status.substr(status.find("RssAnon:") + 8));
  };
  submitter->awaitOut("full");
  await("a large checkpoint", [&] { return storedBytes() > 20000000; });
  const std::uint64_t full = residentKilobytes();
  cluster.run({"millrace", "cache", "set", "expire", "now"});
  await("the checkpoints to shrink", [&] { return storedBytes() < 100000; });
  if (!kSanitized) await("the memory to be freed", [&] { return residentKilobytes() < full / 4; });
}

}  // namespace
}  // namespace millrace::test
