#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/support/rows.h"
#include "tests/support/sqlite_file.h"
#include "tests/support/yaml_runs.h"

namespace millrace::test {
namespace {

class Yaml : public YamlRuns {
 protected:
  /// What the unit `it` emits, cut down to `fields`. It can read `orders` and `payments`.
  std::vector<std::string> resultOf(const std::string& unit, const std::string& fields,
                                    const std::string& streams = "{from: orders, to: it}") {
    writeFile(dir_ / "orders.csv",
              "id,user,total,at\n1,a,5,2024-01-01 00:00:10\n2,a,7,2024-01-01 00:00:20\n3,b,1,2024-01-01 00:01:30\n");
    writeFile(dir_ / "payments.csv", "id,paid\n1,2024-01-01 00:00:08\n3,2024-01-01 00:02:00\n");
    std::vector<std::string> rows =
        printedBy(fmt::format(R"(
units:
  orders: {{type: file-input, options: {{path: ${{DIR}}/orders.csv, types: {{total: int, at: timestamp}}}}}}
  {}payments: {{type: file-input, options: {{path: ${{DIR}}/payments.csv, types: {{paid: timestamp}}}}}}
  it: {{parallelism: 2, {}}}
  some: {{type: select, options: {{fields: [{}]}}}}
  print: {{type: print}}
streams: [{}, {{from: it, to: some, grouping: shuffle}}, {{from: some, to: print, grouping: shuffle}}]
)",
                              streams.find("payments") == std::string::npos ? "#" : "", unit, fields, streams));
    for (std::string& row : rows) std::erase(row, '"');
    return rows;
  }
};
MILLRACE_RUN_EVERYWHERE(Yaml);

TEST_P(Yaml, PluginCountsWordsThroughARestart) {
  const Corpus corpus(30000);
  writeFile(dir_ / "in.txt", corpus.text);
  std::string yaml = readFile(MILLRACE_SOURCE "/samples/wordcount/wordcount.yaml");
  for (const auto& [from, to] :
       Variables{{"${INPUT}\"", "${DIR}/in.txt\", rate: 1500"},
                 {"${OUTPUT}", "${DIR}/out"},
                 {"${PLUGIN:-../../build/lib/libwordcount_units.so}", "${PLUGINS}/libwordcount_units.so"}})
    yaml.replace(yaml.find(from), from.size(), to);
  const auto submitter = startYaml(yaml, {"-Dmillrace.checkpoint-ms=50"});
  if (cluster_) killAWorker(*cluster_, "wordcount");
  ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
  EXPECT_TRUE(readParts(dir_ / "out") == corpus.counts);
}

TEST_P(Yaml, EveryWindowNeedsNoCode) {
  const auto window = [&](const std::string& options, const std::string& fields) {
    return resultOf("type: window, options: {keys: user, " + options + "}", "user, " + fields);
  };
  EXPECT_THAT(
      window("length: 1m, time: at, aggregates: [count, sum(total) as all, max(total), distinct(id), p100(total)]",
             "count, all, max, distinct, p100"),
      ElementsAre("{user:a,count:2,all:12,max:7,distinct:2,p100:7.0}",
                  "{user:b,count:1,all:1,max:1,distinct:1,p100:1.0}"));
  EXPECT_THAT(
      window("length: 2m, slide: 1m, shift: -45s, time: at, aggregates: count", "count"),
      ElementsAre("{user:a,count:1}", "{user:a,count:1}", "{user:a,count:2}", "{user:b,count:1}", "{user:b,count:1}"));
  EXPECT_THAT(window("session-gap: 15s, time: at, aggregates: mean(total)", "mean"),
              ElementsAre("{user:a,mean:6.0}", "{user:b,mean:1.0}"));
  EXPECT_THAT(window("tuples: 2, slide-tuples: 1, aggregates: sum(total)", "sum"),
              ElementsAre("{user:a,sum:12}", "{user:a,sum:5}", "{user:b,sum:1}"));
  EXPECT_THAT(window("length: 36500d, processing-time: true, aggregates: top1(total)", "top"),
              ElementsAre(HasSubstr("total:7"), HasSubstr("total:1")));
  EXPECT_THAT(window("length: 1m, time: at, contents: true", "tuples"),
              ElementsAre(AllOf(HasSubstr("total:5"), HasSubstr("total:7")), HasSubstr("total:1")));
}

TEST_P(Yaml, EveryJoinNeedsNoCode) {
  const std::string timed =
      "{from: orders, to: it, keys: id, time: at}, {from: payments, to: it, keys: id, time: paid}";
  EXPECT_THAT(resultOf("type: window-join, options: {length: 1m}", "id", timed), ElementsAre("{id:1}"));
  EXPECT_THAT(resultOf("type: interval-join, options: {earliest: -1s, latest: 30s}", "id", timed),
              ElementsAre("{id:3}"));
  EXPECT_THAT(resultOf("type: table-join, options: {unmatched: drop}", "id",
                       "{from: orders, to: it, keys: id}, {from: payments, to: it, keys: id}"),
              ElementsAre("{id:1}", "{id:3}"));
  EXPECT_THAT(resultOf("type: deduplicate, options: {keys: user, within: 1m, time: at}", "id"),
              ElementsAre("{id:1}", "{id:3}"));
}

TEST_P(Yaml, ConnectorIsLoadedByItsName) {
  writeFile(dir_ / "in.csv", "a,b\n1,x\n");
  printedBy(R"(
units:
  rows: {type: file-input, options: {path: ${DIR}/in.csv}}
  named: {type: select, options: {fields: [b, a], rename: {b: c}}}
  table: {type: sqlite-output, options: {database: ${DIR}/db, table: t, setup: 'CREATE TABLE IF NOT EXISTS t (a, c)'}}
streams: [{from: rows, to: named, grouping: shuffle}, {from: named, to: table, grouping: shuffle}]
)");
  EXPECT_EQ(SqliteFile(dir_ / "db").query("SELECT a, c FROM t"), "1|x\n");
}

class YamlMistakes : public ::testing::Test {
 protected:
  Outcome graph(const std::string& yaml, const Variables& variables = {}, const Command& flags = {}) {
    writeFile(dir_ / "job.yaml", yaml);
    return Child(Command{"millrace", "graph", dir_ / "job.yaml"} + flags, variables).wait();
  }
  /// A valid file with `from` replaced.
  std::string refusalOf(const std::string& from, const std::string& to) {
    std::string yaml = kValid;
    const Outcome outcome = graph(yaml.replace(yaml.find(from), from.size(), to));
    EXPECT_EQ(outcome.status, 2) << to;
    return outcome.err;
  }

  static constexpr const char* kValid = R"(name: job
units:
  rows:
    type: file-input
    options: {path: in.csv, columns: [at, price], types: {at: timestamp}}
  stats:
    type: window
    options:
      length: 1m
      time: at
      aggregates:
        - sum(price)
  print: {type: print}
streams:
  - {from: rows, to: stats}
  - from: stats
    to: print
    grouping: fields
    keys: [sum]
)";
  TempDir dir_;
};

TEST_F(YamlMistakes, HaveTheirLineAndTheNearestName) {
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases{
      {"name:", "nmae:", 1, "did you mean 'name'?"},
      {"name: job", "config: {millrace.retrys: 1}", 1, "did you mean 'millrace.retries'?"},
      {"file-input", "files-input", 4, "did you mean 'file-input'?"},
      {"columns:", "colums:", 5, "did you mean 'columns'?"},
      {"in.csv", "${UNSET_VARIABLE}", 5, "the variable UNSET_VARIABLE is not set"},
      {"path: in.csv", "base-of-path: /", 5, "there is no option 'base-of-path'"},
      {"length: 1m", "length: 60", 9, "not a duration"},
      {"time: at", "length: 2m", 10, "the key 'length' twice"},
      {"      time: at", "\ttime: at", 10, "indent with spaces"},
      {"sum(price)", "sum(prize)", 12, "did you mean 'price'?"},
      {"sum(price)", "summ(price)", 12, "did you mean 'sum'?"},
      {"{type: print}", "{type: print, paralelism: 2}", 13, "did you mean 'parallelism'?"},
      {"from: rows", "from: rwos", 15, "did you mean 'rows'?"},
      {"grouping: fields", "grouping: feilds", 18, "did you mean 'fields'?"},
      {"grouping: fields", "stream: lat", 18, "did you mean 'late'?"},
      {"grouping: fields\n    keys: [sum]", "", 16, "needs a 'grouping'"},
      {"[sum]", "[sun]", 19, "did you mean 'sum'?"}};
  for (const auto& [from, to, line, problem] : cases)
    EXPECT_THAT(refusalOf(from, to), AllOf(HasSubstr(fmt::format("job.yaml:{}: ", line)), HasSubstr(problem))) << to;
  EXPECT_THAT(refusalOf("name: job", "a: 1\nb: 2"), HasSubstr("2 mistakes"));
  EXPECT_THAT(refusalOf("job", std::string(100000, '[') + std::string(100000, ']')), HasSubstr("nested too deeply"));
}

TEST_F(YamlMistakes, FileAsWindowsSavesItIsTheSame) {
  std::string saved = "\xEF\xBB\xBF";
  for (const std::string& line : linesOf(kValid)) saved += line + "\r\n";
  const std::string text = graph(kValid).out;
  EXPECT_THAT(text, HasSubstr("-> print by fields (sum)"));
  EXPECT_EQ(graph(saved).out, text);
}

TEST_F(YamlMistakes, VariableIsOnlyEverText) {
  const std::string yaml = R"(# ${IN_A_COMMENT}
units:
  in: {type: file-input, options: {path: ${EMPTY:-a, b.csv}, columns: [${ODD}, "$${ODD}"]}}
  "say \"hi\"": {type: print}
streams: {from: in, to: say "hi", grouping: all}
)";
  const Variables variables{{"ODD", "x], y: {z, ${EMPTY}"}, {"EMPTY", ""}};
  EXPECT_THAT(graph(yaml, variables).out, HasSubstr("stream default: x], y: {z, ${EMPTY}, ${ODD}\n"));
  EXPECT_THAT(graph(yaml, variables, {"--dot"}).out,
              AllOf(HasSubstr(R"(label="say \"hi\"\n1 task")"), HasSubstr("unit0 -> unit1")));
}

TEST(Plugins, ThatCannotWorkAreRefusedBeforeTheirCodeRuns) {
  const fs::path libraries = fs::path(programPath("millrace")).parent_path().parent_path() / "lib";
  const auto refusalOf = [&](const fs::path& plugin) {
    const Outcome outcome = Child({"millrace", "units", libraries / plugin}).wait();
    EXPECT_EQ(outcome.status, 1);
    return outcome.err;
  };
  EXPECT_THAT(refusalOf("libother_abi.so"), AllOf(HasSubstr("another ABI"), HasSubstr("_GLIBCXX_USE_CXX11_ABI=0")));
  EXPECT_THAT(refusalOf("libmissing_symbol.so"), HasSubstr("needs the symbol 'missingFunction()'"));
  EXPECT_THAT(refusalOf("libprivate_library.so"), HasSubstr("it has no MILLRACE_UNIT"));
  const TempDir dir;
  const std::string whole = readFile(libraries / "libstarter_units.so");
  writeFile(dir / "cut.so", whole.substr(0, whole.size() - 1));
  EXPECT_THAT(refusalOf(dir / "cut.so"), HasSubstr("is cut short"));
  EXPECT_THAT(refusalOf("libnone.so"), HasSubstr("there is no plugin"));
  EXPECT_THAT(Child({"millrace", "units", libraries / "libstarter_units.so"}).wait().out,
              ::testing::ContainsRegex("split .output.: .*\n  min-length N +pass over shorter words .default 1."));
}

TEST(Plugins, EveryBuiltInUnitIsListedAndFoundByItsName) {
  const TempDir dir;
  std::string yaml = "units:\n";
  std::vector<std::string> names;
  for (const auto& unit : nlohmann::json::parse(Child({"millrace", "units", "--json"}).wait().out))
    yaml += fmt::format("  {0}: {{type: {0}}}\n", names.emplace_back(unit.at("name")));
  EXPECT_THAT(names, ::testing::IsSupersetOf({"file-input", "kafka-output", "postgres-output", "zmq-input",
                                              "reply-output", "shell-input", "window"}));
  writeFile(dir / "all.yaml", yaml);
  EXPECT_THAT(Child({"millrace", "graph", dir / "all.yaml"}).wait().err,
              AllOf(HasSubstr("needs 1 stream"), Not(HasSubstr("no type"))));
}

}  // namespace
}  // namespace millrace::test
