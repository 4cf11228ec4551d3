#include "windows/slice_queue.h"

#include <algorithm>

namespace millrace {

void SliceQueue::add(std::int64_t slice) {
  if (isEmpty() || slice > newest()) return slices_.push_back(slice);
  slices_.insert(std::lower_bound(slices_.begin() + static_cast<std::ptrdiff_t>(first_), slices_.end(), slice), slice);
  forgetFolds();
}

void SliceQueue::dropBefore(std::int64_t slice, detail::KeyedTable& table, const detail::CurrentKey& key) {
  for (; !isEmpty() && slices_[first_] < slice; ++first_) table.erase(key.at(slices_[first_]));
  if (first_ < split_ || 2 * first_ < slices_.size()) return;
  slices_.erase(slices_.begin(), slices_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_, 0)));
  forgetFolds();
}

const void* SliceQueue::fold(const StateLayout& layout, const detail::KeyedTable& table, const detail::CurrentKey& key,
                             States& scratch) {
  constexpr std::size_t kFewSlices = 4;
  const auto stateOf = [&](std::size_t index) { return table.find(key.at(slices_[index])); };
  if (first_ + 1 == slices_.size()) return stateOf(first_);
  void* const result = scratch.renew();
  if (first_ >= split_ && (slices_.size() - first_ <= kFewSlices || layout.isLarge())) {
    for (std::size_t index = first_; index < slices_.size(); ++index) layout.merge(result, stateOf(index));
    return result;
  }
  if (first_ >= split_) {
    split_ = folded_ = slices_.size();
    older_ = States(layout, split_);
    newer_ = States(layout, 1);
    for (std::size_t index = split_; index-- > first_;) {
      layout.merge(older_.at(index), stateOf(index));
      if (index + 1 < split_) layout.merge(older_.at(index), older_.at(index + 1));
    }
  }
  for (; folded_ < slices_.size(); ++folded_) layout.merge(newer_.at(), stateOf(folded_));
  layout.merge(result, older_.at(first_));
  layout.merge(result, newer_.at());
  return result;
}

}  // namespace millrace
