#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

// A task gets its metrics from its context, and keeps the references. Only that task may change one, which then costs
// as much as a plain variable. `millrace status` shows them, added up over the unit's tasks.
namespace millrace {

/// A count that only grows. Checkpoints keep it.
class Counter {
 public:
  void add(std::uint64_t amount = 1) { value_.store(get() + amount, std::memory_order_relaxed); }
  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// The latest value of something.
class Gauge {
 public:
  explicit Gauge(double value = 0) : value_(value) {}
  void set(double value) { value_.store(value, std::memory_order_relaxed); }
  double get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<double> value_;
};

/// How values are distributed. Count, mean, minimum and maximum are exact; quantiles are within 7% for values from 1e-9
/// to 1e12, and take anything smaller as 0.
class Histogram {
 public:
  /// Eight to each power of two, from 2^-32 on.
  static constexpr std::size_t kBuckets = std::size_t{8} * 74;
  static constexpr std::int64_t kFirstBucketBits = std::int64_t{1023 - 32} << 3;

  /// NaN is ignored.
  void record(double value, std::uint64_t times = 1) {
    if (value != value) return;
    buckets_[bucketOf(value)].add(times);
    sum_.set(sum_.get() + value * static_cast<double>(times));
    if (value < min_.get()) min_.set(value);
    if (value > max_.get()) max_.set(value);
  }

  static std::size_t bucketOf(double value) {
    const std::int64_t bits = std::bit_cast<std::int64_t>(value) >> 49;
    return static_cast<std::size_t>(std::clamp<std::int64_t>(bits - kFirstBucketBits, 0, kBuckets - 1));
  }
  std::uint64_t countIn(std::size_t bucket) const { return buckets_[bucket].get(); }
  double sum() const { return sum_.get(); }
  double min() const { return min_.get(); }
  double max() const { return max_.get(); }

 private:
  Gauge sum_;
  Gauge min_{std::numeric_limits<double>::infinity()};
  Gauge max_{-std::numeric_limits<double>::infinity()};
  std::array<Counter, kBuckets> buckets_;
};

}  // namespace millrace
