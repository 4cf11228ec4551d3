#pragma once

#include <vector>

#include "windows/state_layout.h"

namespace millrace {

/// The slices of one key that are in a sliding window, in order. It folds them in a constant time for each, with two
/// stacks: the older slices each have the fold of themselves and those after, and the newer ones share one. It only
/// saves work, so it is no part of a checkpoint.
class SliceQueue {
 public:
  bool isEmpty() const { return first_ == slices_.size(); }
  std::int64_t newest() const { return slices_.back(); }

  /// Slices are the scopes of the key in a table of states. They mostly come in order.
  void add(std::int64_t slice);
  /// After a slice that was added has changed.
  void forgetFolds() { split_ = 0; }
  /// Erases them from the table too.
  void dropBefore(std::int64_t slice, detail::KeyedTable& table, const detail::CurrentKey& key);

  /// Returns the state of all the slices, which may be in `scratch`.
  const void* fold(const StateLayout& layout, const detail::KeyedTable& table, const detail::CurrentKey& key,
                   States& scratch);

 private:
  std::vector<std::int64_t> slices_;
  std::size_t first_ = 0;
  /// `older_` goes with the slices before `split_`, and `newer_` has those from there to `folded_`.
  std::size_t split_ = 0;
  std::size_t folded_ = 0;
  States older_;
  States newer_;
};

}  // namespace millrace
