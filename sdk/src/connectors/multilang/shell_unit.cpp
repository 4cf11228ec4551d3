#include <millrace/shell.h>

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace millrace {

void ShellOptions::declare(OptionDeclarer& options) {
  options.require("command", command, "what to run, with /bin/sh -c");
  options.add("fields", fields, "the fields that it emits to the default stream");
  options.add("streams", streams, "further streams, each with its fields");
  options.add("direct", direct, "the streams that it emits to with a task id");
  options.add("timestamps", timestamps, "the fields whose text or number is a time");
  options.add("epoch-unit", epochUnit, {"auto", "s", "ms", "us", "ns"}, "what a time that is a plain number counts");
  options.add("environment", environment, "variables to set for it");
  options.add("directory", directory, "where it runs; by default among the resources, or where it was submitted");
  options.add("timeout", timeout, "how long it may be silent while it owes an answer");
}

template <class Unit>
void ShellUnit<Unit>::declareShell(OptionDeclarer& options) {
  shell_.declare(options);
  options.add("submitted-in", submittedIn_, "");
}

template <class Unit>
void ShellUnit<Unit>::resolveOptions() {
  if (shell_.timeout.count() == 0) millrace::fail("the option 'timeout' must be above 0");
  if (!shell_.directory.empty()) shell_.directory = fs::absolute(shell_.directory);
  submittedIn_ = fs::current_path();
}

template <class Unit>
void ShellUnit<Unit>::declareOutputFields(FieldsDeclarer& declarer) {
  std::vector<std::string> names;
  std::vector<std::string> allFields;
  const auto declare = [&](const std::string& name, const std::vector<std::string>& fields) {
    names.push_back(name);
    allFields.insert(allFields.end(), fields.begin(), fields.end());
    std::ranges::count(shell_.direct, name) > 0 ? declarer.declareDirectStream(name, fields)
                                                : declarer.declareStream(name, fields);
  };
  if (!shell_.fields.empty()) declare(std::string(kDefaultStream), shell_.fields);
  for (const auto& [name, text] : shell_.streams) {
    std::vector<std::string> fields;
    OptionDeclarer list;
    list.add("streams", fields, "");
    list.options().front().set(text);
    declare(name, fields);
  }
  const auto check = [](const char* option, const std::vector<std::string>& given,
                        const std::vector<std::string>& known) {
    for (const std::string& name : given) {
      if (std::ranges::count(known, name) == 0)
        millrace::fail("the option '{}' names '{}', which it does not declare{}", option, name,
                       suggestion(name, known));
    }
  };
  check("direct", shell_.direct, names);
  check("timestamps", shell_.timestamps, allFields);
}

template class ShellUnit<IInput>;
template class ShellUnit<IOutput>;

}  // namespace millrace
