#include "metrics/task_metrics.h"

#include <millrace/limits.h>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

void describe(const Counter& counter, pb::Metric& metric) { metric.set_count(counter.get()); }

void describe(const Gauge& gauge, pb::Metric& metric) {
  metric.set_kind(pb::Metric::GAUGE);
  metric.set_count(1);
  metric.set_sum(gauge.get());
  metric.set_min(metric.sum());
  metric.set_max(metric.sum());
}

void describe(const Histogram& histogram, pb::Metric& metric) {
  metric.set_kind(pb::Metric::HISTOGRAM);
  const double min = histogram.min();
  const double max = histogram.max();
  if (min > max) return;
  metric.set_sum(histogram.sum());
  metric.set_min(min);
  metric.set_max(max);
  metric.set_first_bucket(static_cast<std::uint32_t>(Histogram::bucketOf(min)));
  for (std::size_t bucket = metric.first_bucket(); bucket <= Histogram::bucketOf(max); ++bucket) {
    const std::uint64_t count = histogram.countIn(bucket);
    metric.add_buckets(count);
    metric.set_count(metric.count() + count);
  }
}

}  // namespace

TaskMetrics::TaskMetrics(pb::UnitCounters restored) : restored_(std::move(restored)) {
  executed.add(restored_.executed());
  acked.add(restored_.acked());
  failed.add(restored_.failed());
  diverted.add(restored_.diverted());
  timedOut.add(restored_.timed_out());
  late.add(restored_.late());
  lateKept.add(restored_.late_kept());
  for (const pb::Metric& metric : restored_.own()) own<Counter>(metric.name()).add(metric.count());
}

template <class T>
T& TaskMetrics::own(std::string_view name) {
  // Only this thread changes the map, so it can read without the lock.
  auto entry = own_.find(name);
  if (entry == own_.end()) {
    if (!isPrintableName(name))
      fail("the metric name '{}' must have 1 to {} bytes and no control characters", name, limits::kNameBytes);
    if (own_.size() == limits::kMetricsPerTask)
      fail("a task may have {} metrics, and '{}' is one more", own_.size(), name);
    const std::lock_guard lock(mutex_);
    entry = own_.emplace(name, std::make_unique<T>()).first;
  }
  const auto* metric = std::get_if<std::unique_ptr<T>>(&entry->second);
  if (metric == nullptr) fail("the metric '{}' is already of another kind", name);
  return **metric;
}

template Counter& TaskMetrics::own(std::string_view);
template Gauge& TaskMetrics::own(std::string_view);
template Histogram& TaskMetrics::own(std::string_view);

bool TaskMetrics::setTrouble(const std::string& trouble) {
  constexpr std::size_t kLongest = 1000;
  const std::lock_guard lock(mutex_);
  const std::string before = std::exchange(trouble_, trouble.substr(0, kLongest));
  return before != trouble_;
}

pb::UnitCounters TaskMetrics::collect(std::uint64_t emitted, bool countsOnly) const {
  pb::UnitCounters counters;
  counters.set_emitted(restored_.emitted() + emitted);
  counters.set_executed(executed.get());
  counters.set_acked(acked.get());
  counters.set_failed(failed.get());
  counters.set_diverted(diverted.get());
  counters.set_timed_out(timedOut.get());
  counters.set_late(late.get());
  counters.set_late_kept(lateKept.get());
  if (!countsOnly) {
    counters.set_pending(static_cast<std::uint64_t>(pending.get()));
    describe(latency, *counters.mutable_latency());
  }
  const std::lock_guard lock(mutex_);
  if (!countsOnly && !trouble_.empty()) counters.add_troubles(trouble_);
  for (const auto& [name, held] : own_) {
    if (countsOnly && !std::holds_alternative<std::unique_ptr<Counter>>(held)) continue;
    pb::Metric& metric = *counters.add_own();
    metric.set_name(name);
    std::visit([&](const auto& pointer) { describe(*pointer, metric); }, held);
  }
  return counters;
}

}  // namespace millrace
