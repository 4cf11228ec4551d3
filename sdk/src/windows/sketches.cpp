#include "windows/sketches.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace millrace {
namespace {

constexpr int kIndexBits = 12;
constexpr std::size_t kRegisters = 1 << kIndexBits;
constexpr std::size_t kMostHashes = kRegisters / 8;

void useRegisters(DistinctSketch& sketch) {
  if (!sketch.registers.empty()) return;
  sketch.registers.resize(kRegisters);
  for (const std::uint64_t hash : std::exchange(sketch.hashes, {})) sketch.add(hash);
}

/// What the empty registers, which are `share` of all, count for.
double weightOfEmpty(double share) {
  double sum = share;
  for (double factor = 1, before = -1; sum != before; factor *= 2) {
    share *= share;
    before = std::exchange(sum, sum + share * factor);
  }
  return sum;
}

constexpr double kGrowth = 1.02;
/// Above the bucket of the smallest double.
constexpr std::int32_t kBucketOfOne = 40000;

}  // namespace

void DistinctSketch::add(std::uint64_t hash) {
  if (!registers.empty()) {
    char& rank = registers[hash >> (64 - kIndexBits)];
    rank = std::max(rank, static_cast<char>(1 + std::min(std::countl_zero(hash << kIndexBits), 64 - kIndexBits)));
    return;
  }
  const auto place = std::ranges::lower_bound(hashes, hash);
  if (place == hashes.end() || *place != hash) hashes.insert(place, hash);
  if (hashes.size() > kMostHashes) useRegisters(*this);
}

void DistinctSketch::merge(const DistinctSketch& other) {
  for (const std::uint64_t hash : other.hashes) add(hash);
  if (other.registers.empty()) return;
  useRegisters(*this);
  for (std::size_t i = 0; i < kRegisters; ++i) registers[i] = std::max(registers[i], other.registers.at(i));
}

std::int64_t DistinctSketch::count() const {
  if (registers.empty()) return std::ssize(hashes);
  constexpr double kCount = kRegisters;
  double sum = kCount * weightOfEmpty(static_cast<double>(std::ranges::count(registers, 0)) / kCount);
  for (const char rank : registers) sum += rank == 0 ? 0 : std::ldexp(1.0, -rank);
  return std::llround(kCount * kCount / (2 * std::numbers::ln2 * sum));
}

void QuantileSketch::add(double number) {
  if (std::isnan(number)) return;
  const double size = std::min(std::abs(number), std::numeric_limits<double>::max());
  const std::int32_t bucket =
      size == 0 ? 0 : kBucketOfOne + static_cast<std::int32_t>(std::ceil(std::log(size) / std::log(kGrowth)));
  ++buckets[number < 0 ? -bucket : bucket];
  least = std::min(least, number);
  greatest = std::max(greatest, number);
}

void QuantileSketch::merge(const QuantileSketch& other) {
  for (const auto& [bucket, count] : other.buckets) buckets[bucket] += count;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
}

std::optional<double> QuantileSketch::quantile(double share) const {
  std::int64_t total = 0;
  for (const auto& [bucket, count] : buckets) total += count;
  // A share such as 0.07 is a little more than that as a double.
  const auto rank = static_cast<std::int64_t>(std::ceil(share * static_cast<double>(total) * (1 - 1e-15)));
  std::int64_t passed = 0;
  for (const auto& [bucket, count] : buckets) {
    passed += count;
    if (passed < rank) continue;
    if (rank <= 1 || rank == total) return rank <= 1 ? least : greatest;
    const double size = bucket == 0 ? 0 : 2 * std::pow(kGrowth, std::abs(bucket) - kBucketOfOne) / (1 + kGrowth);
    return std::clamp(bucket < 0 ? -size : size, least, greatest);
  }
  return std::nullopt;
}

}  // namespace millrace
