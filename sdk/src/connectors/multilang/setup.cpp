#include "connectors/multilang/setup.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "client/package.h"
#include "topology/settings.h"

namespace millrace {
namespace {

/// A number or a bool where that loses nothing, so `007` stays text.
Value typed(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  const auto reads = [&](auto& number) {
    std::string again;
    std::from_chars(text.data(), text.data() + text.size(), number);
    appendNumber(again, number);
    return again == text;
  };
  std::int64_t whole = 0;
  double number = 0;
  return reads(whole) ? Value(whole) : reads(number) && text.find('.') != std::string::npos ? Value(number) : text;
}

List listOf(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

Value describeGrouping(const EdgeInfo& edge) {
  constexpr std::array kTypes{"FIELDS",           "SHUFFLE", "LOCAL_OR_SHUFFLE",  "ALL",
                              "FIELDS",           "DIRECT",  "CUSTOM_SERIALIZED", "NONE",
                              "CUSTOM_SERIALIZED"};
  Map grouping{{"type", kTypes.at(static_cast<std::size_t>(edge.grouping))}};
  // In Storm a global grouping is one by no fields.
  if (edge.grouping == Grouping::Global) grouping["fields"] = List();
  if (edge.grouping == Grouping::Fields) grouping["fields"] = listOf(edge.keys);
  return grouping;
}

Map describeContext(const TaskContext& task) {
  Map units;
  for (const std::string& unit : task.unitNames()) {
    for (const int id : task.taskIdsOf(unit)) units.emplace(std::to_string(id), unit);
  }
  List streams;
  Map fields;
  for (const FieldsDeclarer::Declaration& stream : task.streams()) {
    streams.emplace_back(stream.stream);
    fields.emplace(stream.stream, listOf(stream.fields));
  }
  std::map<std::string, Map> targets;
  std::map<std::string, Map> sources;
  std::map<std::string, Map> sourceFields;
  for (const EdgeInfo& edge : task.consumers()) targets[edge.stream][edge.toUnit] = describeGrouping(edge);
  for (const EdgeInfo& edge : task.sources()) {
    sources[edge.fromUnit][edge.stream] = describeGrouping(edge);
    sourceFields[edge.fromUnit][edge.stream] = listOf(edge.fields);
  }
  return {{"taskid", task.taskId()},
          {"componentid", task.unitName()},
          {"task->component", units},
          {"streams", streams},
          {"stream->outputfields", fields},
          {"stream->target->grouping", Map(targets.begin(), targets.end())},
          {"source->stream->grouping", Map(sources.begin(), sources.end())},
          {"source->stream->fields", Map(sourceFields.begin(), sourceFields.end())}};
}

}  // namespace

Value setupMessage(const TaskContext& task, const Config& config, const fs::path& pidDirectory) {
  Map conf{{"topology.name", task.topologyName()},
           {"topology.debug", task.logger().isDebug()},
           {"topology.message.timeout.secs", (settings::kMessageTimeoutMillis.in(config) + 999) / 1000}};
  if (task.tickPeriod() > 0s)
    conf["topology.tick.tuple.freq.secs"] = typed(fmt::format("{}", toSeconds(task.tickPeriod())));
  ShellOutput unit({});
  OptionDeclarer options;
  unit.declareOptions(options);
  for (const auto& [key, text] : config.entries()) conf[key] = typed(text);
  // The unit's own options are not for the child, and must not hide settings of the same names.
  const Config shared = task.topologyConfig();
  for (const OptionDeclarer::Option& option : options.options()) {
    conf.erase(option.name);
    if (shared.has(option.name)) conf[option.name] = typed(shared.getString(option.name));
  }
  return Map{{"conf", conf}, {"context", describeContext(task)}, {"pidDir", pidDirectory.string()}};
}

fs::path workingDirectory(const ShellOptions& options, const fs::path& submittedIn, const TaskContext& task,
                          const fs::path& scratch) {
  if (!options.directory.empty()) return options.directory;
  const std::vector<std::string> names = task.resourceNames();
  std::error_code unseen;
  if (names.empty()) return fs::is_directory(submittedIn, unseen) ? submittedIn : fs::current_path();
  std::string root = task.resourcePath(names.front());
  root.resize(root.size() - std::min(root.size(), names.front().size()));
  // What a child writes must not end up in an unpacked package.
  if (!unpackedPackage() && root.ends_with('/') &&
      std::ranges::all_of(names, [&](const auto& name) { return task.resourcePath(name) == root + name; }))
    return root;
  for (const std::string& name : names) {
    makeDirectories((scratch / name).parent_path());
    fs::copy_file(task.resourcePath(name), scratch / name);
  }
  return scratch;
}

}  // namespace millrace
