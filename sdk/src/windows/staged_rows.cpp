#include "windows/staged_rows.h"

#include <algorithm>
#include <array>

namespace millrace {

void StagedRows::admit(std::span<const detail::ValueView> example, std::size_t keyField) {
  if (!types_.empty() && types_[keyField] != example[keyField].type) forgetStates();
  types_.resize(example.size());
  std::ranges::transform(example, types_.begin(), &detail::ValueView::type);
  keyField_ = keyField;
  words_.resize(kRows * example.size());
  stage_.types = detail::Stage::typesOf(example);
  stage_.next = words_.data();
  stage_.end = words_.data() + words_.size();
}

template <class Add>
void StagedRows::addRows(std::span<const std::uint64_t> words, Add add) {
  const std::size_t fields = types_.size();
  const std::size_t keyField = keyField_;
  const std::uint64_t epoch = epoch_;
  const std::span recent(recent_);
  std::array<const std::uint64_t*, kRows> missed;
  std::size_t misses = 0;
  for (const std::uint64_t* row = words.data(); row != words.data() + words.size(); row += fields) {
    const Recent& known = recent[row[keyField] % kRecentKeys];
    if (known.key == row[keyField] && known.epoch == epoch) [[likely]] {
      add(known.states, row);
    } else {
      missed[misses++] = row;
    }
  }
  const std::uint64_t tag = tagOfKey(types_[keyField]);
  const auto hashOf = [&](std::uint64_t word) {
    return quickHash(tag, word) + detail::CurrentKey::hashOfScope(slice_);
  };
  for (const std::uint64_t* row : std::span(missed).first(misses)) table_.prefetchExactly(hashOf(row[keyField]));
  for (const std::uint64_t* row : std::span(missed).first(misses)) {
    const std::array key{tag, row[keyField]};
    const std::string_view packed(reinterpret_cast<const char*>(&key[1]) - 1, 1 + sizeof key[1]);
    auto* const states = static_cast<char*>(table_.obtain({tag, key[1], hashOf(key[1]), packed, slice_}));
    if (std::exchange(rehashes_, table_.rehashes()) != table_.rehashes()) forgetStates();
    recent[key[1] % kRecentKeys] = {key[1], states, epoch_};
    add(states, row);
  }
}

void StagedRows::addTo(std::int64_t slice) {
  const std::span<const std::uint64_t> words(words_.data(), std::exchange(stage_.next, words_.data()));
  if (words.empty()) return;
  recent_.resize(kRecentKeys);
  if (slice_ != slice || rehashes_ != table_.rehashes()) forgetStates();
  slice_ = slice;
  rehashes_ = table_.rehashes();
  // The commonest aggregates get loops of their own, in which their kind and type are constants.
  const PlainPart first = parts_.empty() ? PlainPart{} : parts_.front();
  const auto addOnly = [&]<PlainPart::Kind Only>() {
    addRows(words, [first](char* states, const std::uint64_t* row) {
      PlainPart{Only, 0, first.offset, 0}.add(states, {ValueType::Int, row[first.field]});
    });
  };
  if (parts_.size() == 1 && first.kind == PlainPart::Kind::Count) return addOnly.operator()<PlainPart::Kind::Count>();
  if (parts_.size() == 1 && first.kind == PlainPart::Kind::Sum && types_[first.field] == ValueType::Int)
    return addOnly.operator()<PlainPart::Kind::Sum>();
  addRows(words, [this](char* states, const std::uint64_t* row) {
    for (const PlainPart& part : parts_) part.add(states, {types_[part.field], row[part.field]});
  });
}

}  // namespace millrace
