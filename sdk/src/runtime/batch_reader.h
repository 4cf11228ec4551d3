#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/tuple.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "values/key.h"
#include "values/unpacking.h"

namespace millrace {

/// Turns the records of one task's batches into tuples, in place, and fetches their keyed state ahead of them.
class BatchReader {
 public:
  /// In the order in which records number the edges.
  void addEdge(std::shared_ptr<const StreamInfo> stream, std::vector<std::uint32_t> keys,
               const detail::Delivery* delivery = nullptr);
  /// After the edges. From then on records must carry their key's hash.
  void addTable(detail::KeyedTable& table);

  /// Calls `execute(tuple, anchors)` for each record until it returns false, and returns the records after that one.
  /// `records` must have `kBatchHeadroom` before it.
  template <class Execute>
  std::string_view read(std::string_view records, Execute execute) {
    const char* const rest =
        tables_.empty() ? readRecords<false>(records, execute) : readRecords<true>(records, execute);
    key_ = {};
    return {rest, records.data() + records.size()};
  }

 private:
  static constexpr int kLookahead = 24;

  struct Edge {
    Edge(std::shared_ptr<const StreamInfo> info, std::vector<std::uint32_t> keyFields, const detail::Delivery* delivery)
        : stream(std::move(info)),
          keys(std::move(keyFields)),
          values(stream->fields.size()),
          tuple(*stream, values, delivery) {}

    std::shared_ptr<const StreamInfo> stream;
    std::vector<std::uint32_t> keys;
    std::vector<detail::ValueView> values;
    Tuple tuple;
  };
  struct Record {
    std::size_t edge;
    std::uint32_t hash;
    const char* values;
    const char* end;
  };

  template <bool Keyed>
  [[gnu::always_inline]] static Record parse(const char* from, const char* end) {
    constexpr std::ptrdiff_t kHeader = Keyed ? 6 : 2;
    if (end - from < kHeader) detail::throwDamagedValues();
    std::size_t size = detail::load<std::uint8_t>(from);
    const char* values = from + kHeader;
    if (size == detail::kLongRecord) [[unlikely]] {
      if (end - values < 4) detail::throwDamagedValues();
      size = detail::load<std::uint32_t>(values);
      values += 4;
    }
    if (size > static_cast<std::size_t>(end - values)) detail::throwDamagedValues();
    return {detail::load<std::uint8_t>(from + 1), Keyed ? detail::load<std::uint32_t>(from + 2) : 0, values,
            values + size};
  }

  [[gnu::always_inline]] const char* prefetch(const char* from, const char* end) const {
    if (from == end) return end;
    const Record record = parse<true>(from, end);
    for (const detail::KeyedTable* table : tables_) table->prefetch(record.hash);
    return record.end;
  }

  template <bool Keyed, class Execute>
  const char* readRecords(std::string_view records, Execute& execute) {
    const char* const end = records.data() + records.size();
    const char* ahead = records.data();
    if constexpr (Keyed) {
      for (int i = 0; i < kLookahead; ++i) ahead = prefetch(ahead, end);
    }
    const std::span edges(edges_);
    for (const char* from = records.data(); from != end;) {
      if constexpr (Keyed) ahead = prefetch(ahead, end);
      const Record record = parse<Keyed>(from, end);
      const std::size_t edgeIndex = record.edge & ~detail::kTracked;
      if (edgeIndex >= edges.size()) detail::throwDamagedValues();
      Edge& edge = *edges[edgeIndex];
      from = record.values;
      for (detail::ValueView& value : edge.values) from = detail::unpack(from, record.end, value);
      std::string_view anchors;
      if (from != record.end) [[unlikely]] {
        anchors = readAnchors(record, from);
      }
      from = record.end;
      if constexpr (Keyed) setKey(edge, record.hash);
      if (!execute(std::as_const(edge.tuple), anchors)) return from;
    }
    return end;
  }

  [[gnu::always_inline]] static std::string_view readAnchors(const Record& record, const char* from) {
    detail::ValueView anchors;
    if (record.edge < detail::kTracked || detail::unpack(from, record.end, anchors) != record.end || anchors.isScalar())
      detail::throwDamagedValues();
    return anchors.bytes();
  }

  [[gnu::always_inline]] void setKey(const Edge& edge, std::uint32_t hash) {
    if (!detail::isPlainKey(edge.values, edge.keys)) [[unlikely]] {
      return setCompositeKey(edge, hash);
    }
    const detail::ValueView& value = edge.values[edge.keys[0]];
    const std::size_t size = detail::packedSize(value);
    const char* const end = value.data + (value.isScalar() ? 8 : value.word);
    key_ = detail::keyEndingAt(end, size, hash);
  }
  void setCompositeKey(const Edge& edge, std::uint32_t hash);

  std::vector<std::unique_ptr<Edge>> edges_;
  std::vector<const detail::KeyedTable*> tables_;
  detail::CurrentKey key_;
  std::string keyBytes_;
};

}  // namespace millrace
