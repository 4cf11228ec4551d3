#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

// Summaries of bounded size. Neither depends on the order of its values, or on how they were shared among merged ones.
namespace millrace {

/// Counts distinct hashes: exactly while they are few, and then by HyperLogLog with Ertl's estimator.
struct DistinctSketch {
  void add(std::uint64_t hash);
  void merge(const DistinctSketch& other);
  std::int64_t count() const;

  /// Sorted. Empty once there are `registers`.
  std::vector<std::uint64_t> hashes;
  std::string registers;
};

/// Counts numbers in buckets that grow by 2% each, as DDSketch does. NaN is passed over.
struct QuantileSketch {
  void add(double number);
  void merge(const QuantileSketch& other);
  /// The least number that at least `share` of them are not above.
  std::optional<double> quantile(double share) const;

  /// In the order of their numbers, with 0 for zero.
  std::map<std::int32_t, std::int64_t> buckets;
  double least = std::numeric_limits<double>::infinity();
  double greatest = -std::numeric_limits<double>::infinity();
};

}  // namespace millrace
