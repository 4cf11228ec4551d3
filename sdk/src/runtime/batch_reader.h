#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/tuple.h>

#include <algorithm>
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
  static constexpr int kLookahead = 32;
  static constexpr std::ptrdiff_t kKeyedHeader = 6;
  static constexpr std::ptrdiff_t kShortRun = 64;
  static constexpr int kUnlikeRecords = 128;

  struct Edge {
    Edge(std::shared_ptr<const StreamInfo> info, std::vector<std::uint32_t> keyFields, const detail::Delivery* delivery)
        : stream(std::move(info)),
          keys(std::move(keyFields)),
          values(stream->fields.size()),
          tuple(*stream, values, delivery) {}

    std::shared_ptr<const StreamInfo> stream;
    std::vector<std::uint32_t> keys;
    std::size_t index = 0;
    std::vector<detail::ValueView> values;
    Tuple tuple;
  };
  struct Cursor {
    const char* next;
    /// The next record whose state is to be fetched.
    const char* ahead;
    const char* end;
    detail::KeyedTable::Prefetcher prefetcher;
  };
  struct Record {
    std::size_t edge;
    std::uint32_t hash;
    const char* values;
    const char* end;
  };

  template <bool Keyed>
  [[gnu::always_inline]] static Record parse(const char* from, const char* end) {
    constexpr std::ptrdiff_t kHeader = Keyed ? kKeyedHeader : 2;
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

  /// Asks for the state of the record at `ahead`, and returns the next. What is damaged is found when it is read.
  [[gnu::always_inline]] const char* prefetch(const detail::KeyedTable::Prefetcher& first, const char* ahead,
                                              const char* end) {
    if (end - ahead < kKeyedHeader + 4) return end;
    const auto hash = detail::load<std::uint32_t>(ahead + 2);
    first.fetch(hash);
    const std::size_t size = detail::load<std::uint8_t>(ahead);
    if (size >= lookCloserFrom_) [[unlikely]] {
      return prefetchMore(ahead, end);
    }
    return ahead + std::min<std::ptrdiff_t>(kKeyedHeader + static_cast<std::ptrdiff_t>(size), end - ahead);
  }
  /// For a long record, further tables, or long keys.
  const char* prefetchMore(const char* ahead, const char* end);

  template <bool Keyed, class Execute>
  const char* readRecords(std::string_view records, Execute& execute) {
    Cursor at{records.data(), records.data(), records.data() + records.size(), {}};
    if constexpr (Keyed) {
      lookCloserFrom_ = tables_.size() > 1 || tables_.front()->hasManyLongKeys() ? 0 : detail::kLongRecord;
      at.prefetcher = tables_.front()->prefetcher();
      for (int i = 0; i < kLookahead; ++i) at.ahead = prefetch(at.prefetcher, at.ahead, at.end);
    }
    // Where records are not alike, it is seldom tried.
    for (int unlike = 1; at.next != at.end;) {
      Edge* const edge = readAny<Keyed>(at, unlike, execute);
      if (edge == nullptr) break;
      const char* const before = at.next;
      const std::size_t fields = edge->values.size();
      const bool isText = fields == 1 && edge->values[0].isShortString();
      const bool isAlike = (!Keyed || isPlainKey(edge->values, edge->keys)) &&
                           (isText || std::ranges::all_of(edge->values, &detail::ValueView::isScalar));
      if (isAlike && !(isText        ? readTexts<Keyed>(at, *edge, execute)
                       : fields == 1 ? readScalars<Keyed, 1>(at, *edge, execute)
                       : fields == 3 ? readScalars<Keyed, 3>(at, *edge, execute)
                                     : readScalars<Keyed, std::dynamic_extent>(at, *edge, execute)))
        break;
      unlike = at.next - before > kShortRun ? 1 : kUnlikeRecords;
    }
    return at.next;
  }

  /// Reads up to `count` records. Returns the edge of the last, or null if `execute` returned false.
  template <bool Keyed, class Execute>
  [[gnu::noinline]] Edge* readAny(Cursor& cursor, int count, Execute execute) {
    auto [next, ahead, end, prefetcher] = cursor;
    const std::span edges(edges_);
    Edge* edge = nullptr;
    do {
      if constexpr (Keyed) ahead = prefetch(prefetcher, ahead, end);
      const Record record = parse<Keyed>(next, end);
      const std::size_t edgeIndex = record.edge & ~detail::kTracked;
      if (edgeIndex >= edges.size()) detail::throwDamagedValues();
      edge = edges[edgeIndex].get();
      next = record.values;
      for (detail::ValueView& value : edge->values) next = detail::unpack(next, record.end, value);
      std::string_view anchors;
      if (next != record.end) [[unlikely]] {
        anchors = readAnchors(record, next);
      }
      next = record.end;
      if constexpr (Keyed) setKey(*edge, record.hash);
      if (!execute(std::as_const(edge->tuple), anchors)) edge = nullptr;
    } while (edge != nullptr && next != end && --count > 0);
    cursor.next = next;
    cursor.ahead = ahead;
    return edge;
  }

  // These read on while records are like the last that the edge had, which takes far fewer checks. They return false if
  // `execute` did.

  /// Those of one short string.
  template <bool Keyed, class Execute>
  [[gnu::noinline]] bool readTexts(Cursor& cursor, Edge& edge, Execute execute) {
    constexpr std::ptrdiff_t kHeader = Keyed ? kKeyedHeader : 2;
    auto [next, ahead, end, prefetcher] = cursor;
    detail::ValueView& value = edge.values[0];
    const std::ptrdiff_t headOfEmpty = static_cast<std::ptrdiff_t>(edge.index) << 8 | 1;
    bool goesOn = true;
    while (goesOn && end - next > kHeader) {
      const char* const text = next + kHeader + 1;
      const std::ptrdiff_t size = std::ptrdiff_t{detail::load<std::uint8_t>(text - 1)} - detail::kShortStringTag;
      if (size < 0 || detail::load<std::uint16_t>(next) != headOfEmpty + size || size > end - text) break;
      value.word = static_cast<std::uint64_t>(size);
      value.data = text;
      if constexpr (Keyed) {
        ahead = prefetch(prefetcher, ahead, end);
        key_ =
            detail::keyEndingAt(text + size, static_cast<std::size_t>(size) + 1, detail::load<std::uint32_t>(next + 2));
      }
      next = text + size;
      goesOn = execute(std::as_const(edge.tuple), std::string_view());
    }
    cursor.next = next;
    cursor.ahead = ahead;
    return goesOn;
  }

  /// Those of scalars with the same types.
  template <bool Keyed, std::size_t Fields, class Execute>
  [[gnu::noinline]] bool readScalars(Cursor& cursor, Edge& edge, Execute execute) {
    constexpr std::size_t kHeader = Keyed ? kKeyedHeader : 2;
    constexpr std::size_t kScalar = 9;
    auto [next, ahead, end, prefetcher] = cursor;
    const std::span<detail::ValueView, Fields> values(edge.values);
    const std::size_t size = kScalar * values.size();
    const std::size_t head = edge.index << 8 | size;
    const std::size_t keyEnd = Keyed ? kHeader + kScalar * (edge.keys.front() + 1) : 0;
    bool goesOn = true;
    while (goesOn && size < detail::kLongRecord && std::cmp_greater_equal(end - next, kHeader + size) &&
           detail::load<std::uint16_t>(next) == head) {
      const char* from = next + kHeader;
      bool isAlike = true;
      for (detail::ValueView& value : values) {
        isAlike &= detail::load<ValueType>(from) == value.type;
        value.word = detail::load<std::uint64_t>(from + 1);
        from += kScalar;
      }
      if (!isAlike) break;
      if constexpr (Keyed) {
        ahead = prefetch(prefetcher, ahead, end);
        key_ = detail::keyEndingAt(next + keyEnd, kScalar, detail::load<std::uint32_t>(next + 2));
      }
      next = from;
      goesOn = execute(std::as_const(edge.tuple), std::string_view());
    }
    cursor.next = next;
    cursor.ahead = ahead;
    return goesOn;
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
  /// The size of a record from which on `prefetchMore` is needed.
  std::size_t lookCloserFrom_ = 0;
  std::array<std::uint32_t, kLookahead / 2> fetched_{};
  std::size_t oldestFetched_ = 0;
  detail::CurrentKey key_;
  std::string keyBytes_;
};

}  // namespace millrace
