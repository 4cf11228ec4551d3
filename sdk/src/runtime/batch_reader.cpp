#include "runtime/batch_reader.h"

#include "runtime/exchange.h"

namespace millrace {

void BatchReader::addEdge(std::shared_ptr<const StreamInfo> stream, std::vector<std::uint32_t> keys) {
  edges_.push_back(std::make_unique<Edge>(std::move(stream), std::move(keys)));
}

void BatchReader::addTable(detail::KeyedTable& table) {
  const Edge& first = *edges_.front();
  auto keyInfo = std::make_shared<StreamInfo>(*first.stream);
  keyInfo->fields.clear();
  for (const std::uint32_t field : first.keys) keyInfo->fields.push_back(first.stream->fields[field]);
  table.bind(key_, std::move(keyInfo));
  tables_.push_back(&table);
}

void BatchReader::setCompositeKey(const Edge& edge, std::uint32_t hash) {
  keyBytes_.resize(kBatchHeadroom);
  detail::appendCanonicalKey(keyBytes_, edge.values, edge.keys);
  key_ = detail::keyEndingAt(keyBytes_.data() + keyBytes_.size(), keyBytes_.size() - kBatchHeadroom, hash);
}

}  // namespace millrace
