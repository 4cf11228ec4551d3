#pragma once

#include <millrace/detail/aggregator.h>

#include <functional>
#include <memory>
#include <string>
#include <utility>

namespace millrace {

/// What a window computes, as one field of its result. Those that name a field pass over its nulls, and give null if
/// that leaves nothing, except for the counts.
class Aggregate {
 public:
  /// Of the tuples. Each of these is named as its function is, unless `as` renames it.
  static Aggregate count();
  /// An integer if all were, and an error if that overflows.
  static Aggregate sum(std::string field);
  static Aggregate mean(std::string field);
  /// Of numbers, or of timestamps.
  static Aggregate min(std::string field);
  static Aggregate max(std::string field);
  /// The `n` tuples with the highest numbers in `field`, highest first, as a list of maps by field name.
  static Aggregate top(int n, std::string field);
  /// Exact, so it keeps every value.
  static Aggregate distinct(std::string field);
  /// Exact up to 512 values, and beyond with a standard error of 1.6%, in 4 KB. It is named `distinct`.
  static Aggregate approximateDistinct(std::string field);
  /// Within 1% of the value at that rank, for `share` from 0 to 1. It is named such as `p99`.
  static Aggregate quantile(double share, std::string field);

  /// The user's own. `State` starts as `State()`, can be declared as state, and has `add(const Tuple&)`,
  /// `merge(const State&)`, and `result() const`, which returns anything that `emit` takes. How the tuples are shared
  /// among the states that are merged must not matter.
  template <class State>
  static Aggregate of(std::string name) {
    return {std::move(name), [] { return std::unique_ptr<detail::Aggregator>(new detail::OwnAggregator<State>); }};
  }

  [[nodiscard]] Aggregate as(std::string field) const { return {std::move(field), make}; }

  std::string name;
  std::function<std::unique_ptr<detail::Aggregator>()> make;
};

}  // namespace millrace
