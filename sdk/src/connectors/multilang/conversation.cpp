#include "connectors/multilang/conversation.h"

#include <fmt/core.h>
#include <millrace/error.h>

#include <algorithm>

#include "base/fail.h"
#include "base/secrets.h"
#include "base/text.h"
#include "connectors/multilang/child_json.h"
#include "connectors/multilang/setup.h"

namespace millrace {
namespace {

std::string textOf(const Value& value) { return value.type() == ValueType::String ? value.asString() : jsonOf(value); }

}  // namespace

Conversation::Conversation(const ShellOptions& options, const fs::path& submittedIn, const Config& config,
                           TaskContext& task, StreamChannel& out)
    : options_(options),
      task_(task),
      out_(out),
      child_(options.command, workingDirectory(options, submittedIn, task, scratch_.path() / "resources"),
             options.environment, task.logger()),
      times_({.epochUnit = options.epochUnit}) {
  for (const FieldsDeclarer::Declaration& stream : task.streams()) {
    for (std::size_t field = 0; field < stream.fields.size(); ++field) {
      if (std::ranges::count(options.timestamps, stream.fields[field]) > 0) timeFields_[stream.stream].push_back(field);
    }
  }
  child_.send(jsonOf(setupMessage(task, config, scratch_.path())));
}

const Value& Conversation::member(const Map& message, std::string_view key) {
  static const Value kNull;
  const auto found = message.find(key);
  return found != message.end() ? found->second : kNull;
}

void Conversation::giveUp(const std::string& what) const {
  std::string last = lastError_.empty() ? child_.lastErrors() : lastError_;
  last.erase(last.find_last_not_of('\n') + 1);
  throw OutsideError(fmt::format("the command '{}' {}{}", masked({}, options_.command), what,
                                 last.empty() ? "" : "; its last errors:\n" + last));
}

void Conversation::serve(Duration timeout) {
  child_.flush();
  child_.read(timeout);
  const bool hasSpoken = obeyAll();
  child_.flush();
  if (child_.hasClosedOutput()) giveUp(child_.describeEnd() + " though it was not asked to end");
  // Time in which this task was busy elsewhere is not the child's silence.
  const Time now = Clock::now();
  silence_ += std::min<Duration>(now - std::exchange(lastServed_, now), 250ms);
  if (hasSpoken || (hasShakenHands_ && !owesAnswer())) silence_ = {};
  if (silence_ <= options_.timeout) return;
  giveUp(fmt::format("{} for {:g} s; if it is only slow, raise the option 'timeout'",
                     hasShakenHands_ ? "hangs: it has not answered" : "has not answered the handshake",
                     toSeconds(options_.timeout)));
}

void Conversation::takeLeave() {
  isLeaving_ = true;
  child_.closeInput();
  for (const Time deadline = Clock::now() + options_.timeout; !child_.hasClosedOutput(); obeyAll()) {
    if (Clock::now() >= deadline)
      return task_.logger().warn("the command did not exit at the end of its input, and is killed");
    child_.read(20ms);
  }
  // Clients take the end of their input for a mishap, so a status is no sure sign of failure. pystorm's is 2.
  const std::string end = child_.describeEnd();
  if (!end.ends_with("status 0") && !end.ends_with("status 2"))
    task_.logger().warn("at the end of its input, the command " + end);
}

const List& Conversation::withTimes(std::string_view stream, const Value& tuple) {
  const List& values = tuple.asList();
  const auto fields = timeFields_.find(stream);
  if (fields == timeFields_.end()) return values;
  converted_ = values;
  for (const std::size_t field : fields->second) {
    if (field < values.size() && !values[field].isNull()) converted_[field] = times_.parse(textOf(values[field]));
  }
  return converted_;
}

bool Conversation::obeyAll() {
  bool hasSpoken = false;
  try {
    for (; const std::optional<Value> message = child_.nextMessage(); hasSpoken = true) dispatch(message->asMap());
  } catch (const OutsideError&) {
    throw;
  } catch (const Error& error) {
    giveUp(fmt::format("broke the protocol: {}", error.what()));
  }
  return hasSpoken;
}

void Conversation::dispatch(const Map& message) {
  if (!message.contains("command")) return void(hasShakenHands_ = true);
  const std::string& command = member(message, "command").asString();
  if (obey(command, message)) return;
  if (command == "emit") return emit(message);
  // Clients report the end of their input.
  if (isLeaving_ &&
      (command == "error" || (command == "log" && textOf(member(message, "msg")).ends_with("went away."))))
    return;
  if (command == "log") return log(message);
  if (command == "metrics") return record(member(message, "name").asString(), member(message, "params"));
  if (command != "error") fail("there is no command '{}'", command);

  lastError_ = textOf(member(message, "msg"));
  task_.logger().error(lastError_);
  task_.counter("reported-errors").add();
}

void Conversation::emit(const Map& message) {
  const Value& stream = member(message, "stream");
  const Value& target = member(message, "task");
  const Value& tuple = member(message, "tuple");
  if (tuple.type() != ValueType::List) fail("an emit needs a list as its tuple, not {}", jsonOf(tuple).substr(0, 60));
  const std::string_view name = stream.isNull() ? kDefaultStream : stream.asString();
  const List& values = withTimes(name, tuple);
  Emission emission = address(out_.stream(name), message);
  if (!target.isNull() && target != 0)
    return emission.to(static_cast<int>(std::clamp<std::int64_t>(target.asInt(), -1, INT32_MAX))).emitValues(values);
  receivers_.clear();
  emission.notingReceivers(receivers_).emitValues(values);
  if (member(message, "need_task_ids") == false) return;
  std::string ids = "[";
  for (const int id : receivers_) appendNumber(ids += ids.size() > 1 ? "," : "", id);
  child_.send(ids += ']');
}

void Conversation::log(const Map& message) const {
  const Value& given = member(message, "level");
  const std::int64_t level = given.type() == ValueType::Int ? given.asInt() : 2;
  const auto write = level < 2    ? &Logger::debug
                     : level == 2 ? &Logger::info
                     : level == 3 ? &Logger::warn
                                  : &Logger::error;
  (task_.logger().*write)(textOf(member(message, "msg")));
}

void Conversation::record(const std::string& metric, const Value& value) {
  const bool isWhole = value.type() == ValueType::Int;
  const bool isCount = value.isNull() || (isWhole && value.asInt() >= 0);
  const bool isCounter = metrics_.try_emplace(metric, isCount).first->second;
  if (isCounter && isCount) return task_.counter(metric).add(isWhole ? static_cast<std::uint64_t>(value.asInt()) : 1);
  if (!isCounter && (isWhole || value.type() == ValueType::Double))
    return task_.gauge(metric).set(isWhole ? static_cast<double>(value.asInt()) : value.asDouble());
  task_.logger().info(fmt::format("metric {}: {}", metric, jsonOf(value)));
}

}  // namespace millrace
