#include <millrace/millrace.h>

#include <chrono>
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
      .add(decoding)
      .parse(argc, argv);
  if (input.records.format == Format::Auto && input.path.find("json") == std::string::npos)
    input.records.format = Format::Csv;
  if (input.records.columns.empty())
    input.records.columns = key == value ? std::vector{time, key} : std::vector{time, key, value};
  input.records.types.insert({{time, "timestamp"}, {value, "double"}});

  TopologyBuilder builder(Mode::Local, "window_stats");
  builder.setInput<FileInput>("rows", tasks, input);
  builder.window("stats", tasks, "rows", Window::tumbling(length).on(time).by({key}),
                 {Aggregate::count().as("#count"), Aggregate::sum(value).as("#sum"), Aggregate::min(value).as("#min"),
                  Aggregate::max(value).as("#max")});
  const auto dropEnd = [](const Tuple& row) {
    return std::tuple(row.getTimestamp(0), row.getValue(2), row.getInt(3), row.getValue(4), row.getValue(5),
                      row.getValue(6));
  };
  builder.map("columns", tasks, {"window_start", "key", "count", "sum", "min", "max"}, dropEnd)
      .localOrShuffleGrouping("stats");
  builder.setOutput<FileOutput>("files", tasks, output).localOrShuffleGrouping("columns");
  return TopologySubmitter::submit(builder, flags);
}
