#include "runtime/context.h"

#include <algorithm>
#include <iostream>
#include <numeric>

#include "base/fail.h"
#include "base/log.h"
#include "base/text.h"
#include "cache/public_cache.h"
#include "client/package.h"
#include "topology/planner.h"

namespace millrace {

void Logger::debug(std::string_view message) const {
  if (isDebug_) logging::writeForTask(logging::Level::Debug, task_, message);
}
void Logger::info(std::string_view message) const { logging::writeForTask(logging::Level::Info, task_, message); }
void Logger::warn(std::string_view message) const { logging::writeForTask(logging::Level::Warning, task_, message); }
void Logger::error(std::string_view message) const { logging::writeForTask(logging::Level::Error, task_, message); }

Context::Context(ChainCommons& chain, TaskId id, TaskMetrics& metrics, LateKeeper& late, bool isDebug, bool isRestored)
    : chain_(chain),
      layout_(chain.environment.layout()),
      id_(id),
      isRestored_(isRestored),
      name_(layout_.taskName(id)),
      metrics_(metrics),
      late_(late),
      logger_(name_, isDebug),
      output_(std::cout.rdbuf()) {}

std::vector<std::string> Context::unitNames() const {
  std::vector<std::string> names(layout_.unitCount());
  std::ranges::transform(layout_.plan().units(), names.begin(), &pb::UnitPlan::name);
  return names;
}

std::vector<int> Context::taskIdsOf(std::string_view unit) const {
  const UnitId found = layout_.requireUnit(std::string(unit));
  std::vector<int> ids(layout_.unit(found).tasks());
  std::iota(ids.begin(), ids.end(), publicId(layout_.taskId(found, 0)));
  return ids;
}

const std::string& Context::unitOfTask(int taskId) const {
  if (taskId < 1 || static_cast<TaskId>(taskId) > layout_.taskCount())
    fail("there is no task {}; ids go from 1 to {}", taskId, layout_.taskCount());
  return layout_.unit(layout_.unitOf(static_cast<TaskId>(taskId) - 1)).name();
}

std::vector<EdgeInfo> Context::describe(const std::vector<EdgeId>& edges) const {
  std::vector<EdgeInfo> infos;
  for (const EdgeId id : edges) {
    const pb::EdgePlan& edge = layout_.edge(id);
    const pb::StreamPlan& stream = layout_.streamOf(edge);
    infos.push_back({layout_.unit(edge.from_unit()).name(),
                     stream.name(),
                     layout_.unit(edge.to_unit()).name(),
                     static_cast<Grouping>(edge.grouping()),
                     {stream.fields().begin(), stream.fields().end()},
                     {}});
    infos.back().isBounded = chain_.environment.timeGraph.isBounded(edge.from_unit());
    for (const std::uint32_t key : edge.keys()) infos.back().keys.push_back(infos.back().fields[key]);
  }
  return infos;
}

std::string Context::resourcePath(std::string_view name) const {
  const auto found = setup().resources.find(name);
  if (found == setup().resources.end()) fail("there is no resource '{}'; add it with addResource", name);
  return found->second;
}

std::vector<std::string> Context::resourceNames() const {
  std::vector<std::string> names;
  for (const auto& [name, path] : setup().resources) {
    if (!name.starts_with(kOwnResources)) names.push_back(name);
  }
  return names;
}

std::vector<FieldsDeclarer::Declaration> Context::streams() const {
  std::vector<FieldsDeclarer::Declaration> streams;
  for (const pb::StreamPlan& stream : plan().streams())
    streams.push_back({stream.name(), {stream.fields().begin(), stream.fields().end()}, {}, stream.is_direct()});
  return streams;
}

Config Context::topologyConfig() const { return configOf(layout_.plan(), {}); }

Timestamp Context::now() const {
  const auto sinceEpoch = setup().manual != nullptr ? setup().manual->now.time_since_epoch()
                                                    : std::chrono::system_clock::now().time_since_epoch();
  return Timestamp(std::chrono::floor<Timestamp::duration>(sinceEpoch));
}

std::unique_ptr<SplitClock> Context::openSplit() {
  if (!plan().is_input()) fail("openSplit is for inputs");
  return chain_.inputClock->openSplit();
}

bool Context::noteLate(const std::function<std::string()>& describe) {
  metrics_.late.add();
  const auto isLate = [&](EdgeId edge) { return layout_.streamOf(layout_.edge(edge)).name() == kLateTuples; };
  if (std::ranges::any_of(layout_.edgesFrom(layout_.unitOf(id_)), isLate)) return true;
  late_.keep(describe());
  metrics_.lateKept.add();
  return false;
}

Time Context::after(Duration duration) const {
  return chain_.environment.now() + std::clamp<Duration>(duration, 0s, kLongestWait);
}

bool Context::sleepFor(std::chrono::nanoseconds duration) {
  chain_.flush();
  if (setup().manual != nullptr) {
    setup().manual->now = after(duration);
    return true;
  }
  // For an input, to sleep is to wait for data. For an output it is part of the work.
  if (plan().is_input()) chain_.time.enter(TimeSplit::kIdle);
  chain_.mustYield |= plan().has_event_time();
  const bool sleptOut = chain_.inbox.sleepUntil(after(duration), plan().is_input());
  chain_.time.enter(TimeSplit::kBusy);
  return sleptOut;
}

void Context::idleFor(std::chrono::nanoseconds duration, int descriptor) {
  if (!plan().is_input() && !plan().works_in_background()) fail("idleFor is for inputs; an output can use sleepFor");
  chain_.idleUntil = after(duration);
  chain_.idleDescriptor = descriptor;
  chain_.mustYield = true;
}

void Context::setTrouble(const std::string& trouble) {
  if (metrics_.setTrouble(trouble)) trouble.empty() ? logger_.info("the trouble is over") : logger_.warn(trouble);
}

std::optional<std::string> Context::getPublicCache(std::string_view key) { return setup().cache->get(key); }

void Context::setPublicCache(std::string_view key, std::optional<std::string_view> value) {
  setup().cache->set(key, value);
}

bool Context::compareAndSetPublicCache(std::string_view key, std::optional<std::string_view> expected,
                                       std::optional<std::string_view> value) {
  return setup().cache->compareAndSet(key, expected, value);
}

}  // namespace millrace
