#pragma once

#include "proto/metrics.pb.h"

namespace millrace {

/// Adds the measurements of further tasks.
void addCounters(pb::UnitCounters& total, const pb::UnitCounters& part);

/// The value below which `share` of a histogram's values lie, or 0 if it has none.
double quantileOf(const pb::Metric& histogram, double share);

inline double meanOf(const pb::Metric& metric) {
  return metric.count() == 0 ? 0 : metric.sum() / static_cast<double>(metric.count());
}

/// `micros` as a part of the unit's threads' time.
inline double shareOfTime(const pb::UnitCounters& counters, std::uint64_t micros) {
  return counters.total_micros() == 0 ? 0 : static_cast<double>(micros) / static_cast<double>(counters.total_micros());
}

}  // namespace millrace
