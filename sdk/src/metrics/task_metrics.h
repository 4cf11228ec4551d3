#pragma once

#include <millrace/metrics.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>

#include "proto/metrics.pb.h"

namespace millrace {

/// One task's measurements. Its thread changes them, and any thread may `collect`.
class TaskMetrics {
 public:
  /// Counting goes on from `restored`.
  explicit TaskMetrics(pb::UnitCounters restored);

  /// The unit's own metric of that name. `T` is `Counter`, `Gauge` or `Histogram`.
  template <class T>
  T& own(std::string_view name);

  /// Returns whether that is a change.
  bool setTrouble(const std::string& trouble);

  /// `emitted` is the count of this attempt, which the streams keep. A checkpoint takes `countsOnly`.
  pb::UnitCounters collect(std::uint64_t emitted, bool countsOnly) const;

  Counter executed;
  Counter acked;
  Counter failed;
  Counter timedOut;
  Counter diverted;
  Counter late;
  Counter lateKept;
  std::atomic<std::int64_t> watermark{INT64_MIN};
  Gauge pending;
  Histogram latency;

 private:
  using Own = std::variant<std::unique_ptr<Counter>, std::unique_ptr<Gauge>, std::unique_ptr<Histogram>>;

  const pb::UnitCounters restored_;
  mutable std::mutex mutex_;
  std::map<std::string, Own, std::less<>> own_;
  std::string trouble_;
};

}  // namespace millrace
