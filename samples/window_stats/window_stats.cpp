#include <millrace/millrace.h>

#include <chrono>
#include <iostream>
#include <set>
#include <string>
#include <tuple>

using namespace millrace;

int main(int argc, char** argv) {
  FileInput::Options input;
  FileOutput::Options output{.records = {Format::Csv}};
  std::string time;
  std::string key;
  std::string value;
  std::chrono::milliseconds length{60000};
  int tasks = 2;
  bool skipsBad = false;
  OptionDeclarer decoding;
  input.declareDecoding(decoding);
  CommandLine flags(
      "Writes window_start,key,count,sum,min,max for each key and window of a table, in any order of its rows.");
  flags.require("input", input.path, "a CSV or JSON Lines file, a directory or a glob")
      .require("time", time, "the column with each row's time")
      .require("key", key, "the column to group by")
      .require("value", value, "the column with the numbers")
      .add("window", length, "the length of the windows, which are aligned to 1970 in UTC")
      .require("output", output.directory, "the directory for the result")
      .add("overwrite", output.overwrite, "replace an earlier result in that directory")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .add("rate", input.recordsPerSecond, "read at most this many rows a second")
      .add("skip-bad", skipsBad, "report each malformed row, and go on")
      .add(decoding)
      .parse(argc, argv);
  if (input.records.columns.empty()) {
    const std::set<std::string> columns{time, key, value};
    input.records.columns.assign(columns.begin(), columns.end());
  }
  input.records.types.insert({{time, "timestamp"}, {value, "number"}});
  input.records.required.push_back(time);

  TopologyBuilder builder(Mode::Local, "window_stats");
  builder.setInput<FileInput>("rows", tasks, input);
  if (skipsBad) {
    builder.forEach("bad_rows", 1, [](const Tuple& row) { std::cerr << "skipped: " << row.toString() << '\n'; })
        .shuffleGrouping("rows", kBadRecords);
  }
  const auto pick = [=](const Tuple& row) {
    return std::tuple(row.getTimestamp(time), row.getValue(key), row.getValue(value));
  };
  builder.map("readings", tasks, {"time", "key", "value"}, pick).localOrShuffleGrouping("rows");
  builder.window("stats", tasks, "readings", Window::tumbling(length).on("time").by({"key"}),
                 {Aggregate::count(), Aggregate::sum("value"), Aggregate::min("value"), Aggregate::max("value")});
  const auto dropEnd = [](const Tuple& row) {
    return std::tuple(row.getTimestamp(0), row.getValue(2), row.getInt(3), row.getValue(4), row.getValue(5),
                      row.getValue(6));
  };
  builder.map("columns", tasks, {"window_start", "key", "count", "sum", "min", "max"}, dropEnd)
      .localOrShuffleGrouping("stats");
  builder.setOutput<FileOutput>("files", tasks, output).localOrShuffleGrouping("columns");
  return TopologySubmitter::submit(builder, flags);
}
