#include "control/monitor.h"

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "base/secrets.h"
#include "client/render_graph.h"
#include "control/diagnosis.h"
#include "control/view.h"

namespace millrace {
namespace {

constexpr std::size_t kReadings = 4;

std::span<const pb::Load> ofUnit(const Layout& layout, const std::vector<pb::Load>& loads, UnitId unit) {
  return std::span(loads).subspan(layout.taskId(unit, 0), layout.unit(unit).tasks());
}

pb::Load sumOf(std::span<const pb::Load> tasks) {
  pb::Load sum;
  for (const pb::Load& task : tasks) {
    sum.set_rate(sum.rate() + task.rate());
    sum.set_busy(sum.busy() + task.busy() / static_cast<float>(tasks.size()));
    sum.set_blocked(sum.blocked() + task.blocked() / static_cast<float>(tasks.size()));
  }
  return sum;
}

/// Fused tasks report their thread's time, and a task's latency includes that of those it feeds. This leaves each task
/// the part that is its own.
void shareOutThreads(const Lifecycle& run, std::vector<pb::Load>& loads) {
  const Layout& layout = run.layout();
  std::vector<double> millis(layout.unitCount()), tuples(layout.unitCount());
  for (const pb::WorkerReport& report : run.reports()) {
    for (const pb::UnitCounters& unit : report.counters()) {
      millis.at(unit.unit()) += unit.latency().sum();
      tuples.at(unit.unit()) += static_cast<double>(unit.latency().count());
    }
  }
  for (TaskId task = 0; task < layout.taskCount(); ++task) {
    const UnitId unit = layout.unitOf(task);
    if (!layout.isFused(unit)) continue;
    const UnitId from = layout.edge(layout.edgesInto(unit).front()).from_unit();
    pb::Load& feeder = loads[layout.taskId(from, layout.indexOf(task))];
    const double share = millis[unit] / std::max(tuples[unit], 1.0) * loads[task].rate() / 1000;
    loads[task].set_busy(std::min(static_cast<float>(share), feeder.busy()));
    feeder.set_busy(feeder.busy() - loads[task].busy());
  }
}

/// What a unit emits, or if that is nothing what it reads.
std::vector<std::pair<UnitId, std::uint32_t>> streamsOf(const Layout& layout, UnitId unit) {
  std::vector<std::pair<UnitId, std::uint32_t>> streams;
  for (std::uint32_t stream = 0; std::cmp_less(stream, layout.unit(unit).streams_size()); ++stream)
    streams.emplace_back(unit, stream);
  if (!streams.empty()) return streams;
  for (const EdgeId id : layout.edgesInto(unit))
    streams.emplace_back(layout.edge(id).from_unit(), layout.edge(id).stream());
  return streams;
}

void copyMasked(const google::protobuf::RepeatedPtrField<pb::Setting>& from,
                google::protobuf::RepeatedPtrField<pb::Setting>& to) {
  to = from;
  for (pb::Setting& setting : to) setting.set_value(masked(setting.key(), setting.value()));
}

template <class T>
void keepNewest(std::deque<T>& items, std::size_t count) {
  while (items.size() > count) items.pop_front();
}

}  // namespace

Monitor::Readings Monitor::read(const Lifecycle& run) {
  Readings readings(run.layout().taskCount());
  for (const pb::WorkerReport& report : run.reports()) {
    for (const pb::TaskCounters& task : report.tasks())
      readings.at(task.task()) = {task.tuples(), task.busy_micros(), task.blocked_micros(), task.total_micros()};
  }
  return readings;
}

std::vector<pb::Load> Monitor::loadsSince(const Readings& earlier, const Lifecycle& run) {
  const Readings later = read(run);
  std::vector<pb::Load> loads(later.size());
  for (std::size_t task = 0; task < later.size(); ++task) {
    // The task's own time, so that it does not matter when its reports arrive.
    if (later[task].total <= earlier[task].total) continue;
    const auto share = [&](std::uint64_t Reading::* count) {
      return static_cast<float>(later[task].*count - earlier[task].*count) /
             static_cast<float>(later[task].total - earlier[task].total);
    };
    loads[task].set_rate(share(&Reading::tuples) * 1e6F);
    loads[task].set_busy(share(&Reading::busy));
    loads[task].set_blocked(share(&Reading::blocked));
  }
  shareOutThreads(run, loads);
  return loads;
}

void Monitor::observe(Lifecycle& run, Time now, std::int64_t unixMillis) {
  const pb::RunRecord& record = run.record();
  if (std::exchange(attempt_, record.attempt()) != record.attempt()) lastSamples_.clear();
  if (std::erase_if(taps_, [&](const auto& tap) { return now >= tap.second; }) > 0) applyTaps(run);
  taps_.empty() ? caught_.clear() : collectSamples(run);
  if (record.checkpoint().id() > (checkpoints_.empty() ? 0 : checkpoints_.back().id())) {
    checkpoints_.emplace_back(describeCheckpoint(record)).set_unix_ms(unixMillis);
    keepNewest(checkpoints_, kKeptCheckpoints);
  }
  if (record.phase() != pb::RunRecord::RUNNING || !run.allReached(pb::WorkerReport::RUNNING)) return readings_.clear();
  if (now < nextMoment_ && !readings_.empty()) return;
  nextMoment_ = now + 1s;
  if (!readings_.empty()) {
    const std::vector<pb::Load> loads = loadsSince(readings_.back(), run);
    pb::Moment& moment = history_.emplace_back();
    moment.set_unix_ms(unixMillis);
    for (UnitId unit = 0; unit < run.layout().unitCount(); ++unit)
      *moment.add_loads() = sumOf(ofUnit(run.layout(), loads, unit));
    keepNewest(history_, kKeptMoments);
  }
  readings_.push_back(read(run));
  keepNewest(readings_, kReadings);
}

void Monitor::forgetUnits(const Layout& before, const Layout& after) {
  readings_.clear();
  taps_.clear();
  if (!std::ranges::equal(before.plan().units(), after.plan().units(), {}, &pb::UnitPlan::name, &pb::UnitPlan::name))
    history_.clear();
}

void Monitor::describe(const Lifecycle& run, pb::TopologyView& view) const {
  if (readings_.empty()) return;
  const std::vector<pb::Load> loads = loadsSince(readings_.front(), run);
  for (UnitId unit = 0; unit < run.layout().unitCount(); ++unit)
    *view.mutable_units(static_cast<int>(unit))->mutable_load() = sumOf(ofUnit(run.layout(), loads, unit));
  diagnose(run.layout(), loads, run.reports(), view);
}

void Monitor::inspect(const Lifecycle& run, pb::TopologyView& view) const {
  const Layout& layout = run.layout();
  pb::Details& details = *view.mutable_details();
  for (const pb::EdgePlan& edge : layout.plan().edges()) {
    pb::EdgeView& shown = *details.add_edges();
    shown.set_from(layout.unit(edge.from_unit()).name());
    shown.set_to(layout.unit(edge.to_unit()).name());
    shown.set_stream(layout.streamOf(edge).name());
    shown.set_grouping(describeGrouping(layout, edge));
  }
  copyMasked(layout.plan().config(), *details.mutable_config());
  *details.mutable_failures() = run.record().failures();
  details.mutable_history()->Assign(history_.begin(), history_.end());
  details.mutable_checkpoints()->Assign(checkpoints_.begin(), checkpoints_.end());
  const std::vector<pb::Load> loads = readings_.empty() ? std::vector<pb::Load>() : loadsSince(readings_.front(), run);
  for (UnitId id = 0; id < layout.unitCount(); ++id) {
    pb::UnitView& unit = *view.mutable_units(static_cast<int>(id));
    copyMasked(layout.unit(id).config(), *unit.mutable_config());
    if (!loads.empty())
      unit.mutable_task_loads()->Assign(ofUnit(layout, loads, id).begin(), ofUnit(layout, loads, id).end());
  }
}

void Monitor::tap(Lifecycle& run, const pb::TapRequest& request, Time now, pb::Reply& reply) {
  const UnitId unit = run.layout().requireUnit(request.unit());
  if (run.isOver()) fail("{} has ended, so it has no tuples to tap", run.layout().plan().name());
  if (taps_.insert_or_assign(unit, now + 3s).second) applyTaps(run);
  const auto streams = streamsOf(run.layout(), unit);
  for (const auto& [stream, tuple] : caught_) {
    if (request.has_after() && tuple.number() > request.after() && std::ranges::count(streams, stream) > 0)
      *reply.add_tapped() = tuple;
  }
  reply.set_last_tapped(lastCaught_);
}

void Monitor::applyTaps(Lifecycle& run) const {
  std::vector<pb::TappedStream> tapped;
  for (const auto& [unit, until] : taps_) {
    for (const auto& [from, stream] : streamsOf(run.layout(), unit)) {
      tapped.emplace_back().set_unit(from);
      tapped.back().set_stream(stream);
    }
  }
  run.tap(std::move(tapped));
}

void Monitor::collectSamples(const Lifecycle& run) {
  constexpr std::size_t kKept = 500;
  lastSamples_.resize(run.reports().size());
  for (std::size_t worker = 0; worker < lastSamples_.size(); ++worker) {
    for (const pb::Sample& sample : run.reports()[worker].samples()) {
      if (sample.number() <= lastSamples_[worker]) continue;
      lastSamples_[worker] = sample.number();
      const UnitId unit = run.layout().unitOf(sample.task());
      const pb::StreamPlan& stream = run.layout().unit(unit).streams(static_cast<int>(sample.stream()));
      pb::TappedTuple& tuple = caught_.emplace_back(Caught{{unit, sample.stream()}, {}}).tuple;
      tuple.set_number(++lastCaught_);
      tuple.set_task(run.layout().taskName(sample.task()));
      tuple.set_stream(stream.name());
      *tuple.mutable_fields() = stream.fields();
      tuple.set_values(sample.values());
    }
  }
  keepNewest(caught_, kKept);
}

}  // namespace millrace
