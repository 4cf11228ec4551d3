#pragma once

#include <millrace/state_declarer.h>

#include <vector>

#include "proto/worker.pb.h"
#include "topology/adaptation.h"

namespace millrace {

/// What a task takes over from the checkpoint that its attempt starts from.
class Inheritance {
 public:
  /// `briefing` must outlive it.
  Inheritance(const Layout& layout, TaskId task, const pb::Briefing& briefing);

  /// Of the unit's tasks now.
  std::uint32_t count() const { return count_; }
  bool isEmpty() const { return snapshot_.unit().empty(); }
  /// The task's own, or after a rescale one without states and handles, which were all committed.
  const pb::TaskSnapshot& snapshot() const { return snapshot_; }

  /// Empty unless the unit was rescaled.
  const std::vector<const pb::TaskSnapshot*>& former() const { return former_; }
  FormerTask describe(const pb::TaskSnapshot& former) const;
  /// Whether that task may have had keys that are now this one's, and whether a key with this hash is.
  bool mayHaveKeys(const pb::TaskSnapshot& former) const;
  bool ownsKey(std::uint32_t hash) const;
  /// Only the first task ever had tuples, so it keeps all that it had, and the others start empty.
  bool isAllInFirst() const { return placement_ == KeyPlacement::InFirst; }

 private:
  void combine(bool isInput);

  const std::uint32_t index_;
  const std::uint32_t count_;
  const KeyPlacement placement_;
  std::vector<const pb::TaskSnapshot*> former_;
  pb::TaskSnapshot snapshot_;
};

}  // namespace millrace
