#include "metrics/totals.h"

#include <millrace/metrics.h>

#include <algorithm>
#include <vector>

namespace millrace {
namespace {

void addBuckets(pb::Metric& total, const pb::Metric& part) {
  const auto endOf = [](const pb::Metric& metric) {
    return metric.first_bucket() + static_cast<std::uint32_t>(metric.buckets_size());
  };
  const std::uint32_t first = std::min(total.first_bucket(), part.first_bucket());
  std::vector<std::uint64_t> sums(std::max(endOf(total), endOf(part)) - first);
  for (const pb::Metric* metric : {static_cast<const pb::Metric*>(&total), &part}) {
    std::size_t at = metric->first_bucket() - first;
    for (const std::uint64_t count : metric->buckets()) sums[at++] += count;
  }
  total.set_first_bucket(first);
  total.mutable_buckets()->Assign(sums.begin(), sums.end());
}

void addMetric(pb::Metric& total, const pb::Metric& part) {
  if (total.count() == 0)
    total = part;
  else if (part.count() > 0) {
    total.set_count(total.count() + part.count());
    total.set_sum(total.sum() + part.sum());
    total.set_min(std::min(total.min(), part.min()));
    total.set_max(std::max(total.max(), part.max()));
    addBuckets(total, part);
  }
}

}  // namespace

void addCounters(pb::UnitCounters& total, const pb::UnitCounters& part) {
  total.set_emitted(total.emitted() + part.emitted());
  total.set_executed(total.executed() + part.executed());
  total.set_acked(total.acked() + part.acked());
  total.set_failed(total.failed() + part.failed());
  total.set_timed_out(total.timed_out() + part.timed_out());
  total.set_diverted(total.diverted() + part.diverted());
  total.set_late(total.late() + part.late());
  total.set_late_kept(total.late_kept() + part.late_kept());
  if (part.has_watermark())
    total.set_watermark(std::min(total.has_watermark() ? total.watermark() : INT64_MAX, part.watermark()));
  total.set_pending(total.pending() + part.pending());
  total.set_busy_micros(total.busy_micros() + part.busy_micros());
  total.set_blocked_micros(total.blocked_micros() + part.blocked_micros());
  total.set_total_micros(total.total_micros() + part.total_micros());
  addMetric(*total.mutable_latency(), part.latency());
  constexpr int kMostTroubles = 3;
  for (const std::string& trouble : part.troubles()) {
    if (total.troubles_size() < kMostTroubles && std::ranges::count(total.troubles(), trouble) == 0)
      total.add_troubles(trouble);
  }
  const auto key = [](const pb::Metric& metric) {
    return std::pair<std::string_view, int>(metric.name(), metric.kind());
  };
  auto& own = *total.mutable_own();
  for (const pb::Metric& metric : part.own()) {
    const auto at = static_cast<int>(std::ranges::lower_bound(own, key(metric), {}, key) - own.begin());
    if (at == own.size() || key(own[at]) != key(metric)) {
      own.Add();
      std::rotate(own.pointer_begin() + at, own.pointer_end() - 1, own.pointer_end());
    }
    addMetric(own[at], metric);
  }
}

double quantileOf(const pb::Metric& histogram, double share) {
  double wanted = share * static_cast<double>(histogram.count());
  std::int64_t bucket = histogram.first_bucket();
  for (const std::uint64_t count : histogram.buckets()) {
    wanted -= static_cast<double>(count);
    if (wanted <= 0) break;
    ++bucket;
  }
  const double middle = std::bit_cast<double>((2 * (bucket + Histogram::kFirstBucketBits) + 1) << 48);
  return std::clamp(bucket == 0 ? 0 : middle, histogram.min(), histogram.max());
}

}  // namespace millrace
