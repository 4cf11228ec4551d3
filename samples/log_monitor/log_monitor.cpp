#include <millrace/millrace.h>

#include <chrono>
#include <iostream>
#include <string>

using namespace millrace;
using namespace std::chrono_literals;

/// The start of a line in the common or the combined log format. The path is taken without its query.
constexpr const char* kRequest =
    R"re(^[^\[]*\[(?P<time>[^\]]*)\] "(?:\S+ (?P<path>(?:[^ ?"\\]|\\.)*))?(?:[^"\\]|\\.)*" (?P<status>\d+))re";

void printMinute(const Tuple& minute) {
  std::cout << minute.getValue("window_start") << " requests=" << minute.getInt("requests")
            << " errors=" << minute.getInt("errors") << " top:";
  for (const Value& path : minute.getList("top"))
    std::cout << ' ' << path.asMap().at("path") << '=' << path.asMap().at("count");
  std::cout << '\n';
}

int main(int argc, char** argv) {
  FileInput::Options input{.records = {.types = {{"time", "timestamp"}, {"status", "int"}}, .pattern = kRequest},
                           .follow = true};
  std::chrono::milliseconds disorder = 5s;
  int top = 3;
  int tasks = 2;
  CommandLine flags(
      "Follows web-server access logs, and prints each minute's requests, errors (4xx and 5xx) and top paths.");
  flags.require("input", input.path, "a file, a directory or a glob")
      .add("follow", input.follow, "go on with what is appended, and with new files")
      .add("disorder", disorder, "when following, how far a line's time can be behind those before it in its file")
      .add("top", top, "how many paths to show")
      .add("parallelism", tasks, "the number of tasks that read and count")
      .parse(argc, argv);

  TopologyBuilder builder(Mode::Local, "log_monitor");
  UnitDefinition& logs = builder.setInput<FileInput>("logs", tasks, input);
  if (input.follow) logs.eventTime({"time", disorder});
  builder
      .forEach("other_lines", 1, [](const Tuple& line) { std::cerr << "not a request: " << line.toString() << '\n'; })
      .shuffleGrouping("logs", kBadRecords);
  const auto classify = [](const Tuple& line) {
    return std::tuple(line.getTimestamp("time"), line.getValue("path"), line.getInt("status") >= 400 ? 1 : 0);
  };
  builder.map("requests", tasks, {"time", "path", "error"}, classify).localOrShuffleGrouping("logs");
  builder.window("paths", tasks, "requests", Window::tumbling(1min).on("time").by({"path"}),
                 {Aggregate::count(), Aggregate::sum("error")});
  builder.window(
      "minutes", 1, "paths", Window::tumbling(1min).on("window_time"),
      {Aggregate::sum("count").as("requests"), Aggregate::sum("sum").as("errors"), Aggregate::top(top, "count")});
  builder.forEach("print", 1, printMinute).localOrShuffleGrouping("minutes");
  return TopologySubmitter::submit(builder, flags);
}
