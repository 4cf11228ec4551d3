#pragma once

#include <millrace/aggregate.h>

#include <string>

#include "values/unpacking.h"

namespace millrace {

/// Tuples with their times, packed one after another.
struct Rows {
  void add(std::int64_t time, std::span<const detail::ValueView> values) {
    std::size_t size = 0;
    for (const detail::ValueView& value : values) size += detail::packedSize(value);
    const std::size_t start = bytes.size();
    bytes.resize(start + kHead + size);
    char* out = detail::store(detail::store(&bytes[start], time), static_cast<std::uint32_t>(size));
    for (const detail::ValueView& value : values) out = detail::pack(out, value);
  }

  /// Calls `visit(time, packed values)`.
  template <class Visit>
  void forEach(Visit visit) const {
    for (std::string_view rest = bytes; !rest.empty();) {
      if (rest.size() < kHead) detail::throwDamagedValues();
      const std::string_view values = rest.substr(kHead, detail::load<std::uint32_t>(&rest[sizeof(std::int64_t)]));
      visit(detail::load<std::int64_t>(rest.data()), values);
      rest.remove_prefix(kHead + values.size());
    }
  }

  static constexpr std::size_t kHead = sizeof(std::int64_t) + sizeof(std::uint32_t);

  std::string bytes;
};

/// Keeps rows for a unit that adds and reads them itself.
class RowsAggregator final : public detail::AggregatorOf<Rows> {
 public:
  RowsAggregator() { isLarge = true; }

  using AggregatorOf::of;
  std::string form() const override { return "rows"; }
  void add(void* state, const Tuple& tuple) const override { of(state).add(0, tuple.views()); }
  void merge(void* state, const void* from) const override { of(state).bytes += of(from).bytes; }
  Value result(const void* state) const override { return Bytes{of(state).bytes}; }
};

inline Aggregate rowsAggregate() {
  return {"rows", [] { return std::unique_ptr<detail::Aggregator>(new RowsAggregator); }};
}

}  // namespace millrace
