#include "runtime/batch_reader.h"

#include "runtime/exchange.h"

namespace millrace {

void BatchReader::addEdge(std::shared_ptr<const StreamInfo> stream, std::vector<std::uint32_t> keys,
                          const detail::Delivery* delivery) {
  edges_.push_back(std::make_unique<Edge>(std::move(stream), std::move(keys), delivery));
  edges_.back()->index = edges_.size() - 1;
}

void BatchReader::addTable(detail::KeyedTable& table) {
  std::vector<std::shared_ptr<const StreamInfo>> keyInfos;
  for (const auto& edge : edges_) {
    auto info = std::make_shared<StreamInfo>(*edge->stream);
    info->fields.clear();
    for (const std::uint32_t field : edge->keys) info->fields.push_back(edge->stream->fields[field]);
    keyInfos.push_back(std::move(info));
  }
  table.bind(key_, std::move(keyInfos));
  tables_.push_back(&table);
}

const char* BatchReader::prefetchMore(const char* ahead, const char* end) {
  const Record record = parse<true>(ahead, end);
  const std::uint32_t hash = record.hash;
  for (const detail::KeyedTable* table : std::span(tables_).subspan(1)) table->prefetcher().fetch(hash);
  const std::uint32_t earlier = std::exchange(fetched_[oldestFetched_++ % fetched_.size()], hash);
  for (const detail::KeyedTable* table : tables_) {
    if (table->hasManyLongKeys()) table->prefetchLongKey(earlier);
  }
  return record.end;
}

void BatchReader::setCompositeKey(const Edge& edge, std::uint32_t hash) {
  keyBytes_.resize(kBatchHeadroom);
  detail::appendCanonicalKey(keyBytes_, edge.values, edge.keys);
  key_ = detail::keyEndingAt(keyBytes_.data() + keyBytes_.size(), keyBytes_.size() - kBatchHeadroom, hash);
}

}  // namespace millrace
