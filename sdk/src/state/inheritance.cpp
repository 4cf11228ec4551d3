#include "state/inheritance.h"

#include <millrace/detail/route.h>

#include <algorithm>

#include "metrics/totals.h"

namespace millrace {

Inheritance::Inheritance(const Layout& layout, TaskId task, const pb::Briefing& briefing)
    : index_(layout.indexOf(task)),
      count_(layout.unit(layout.unitOf(task)).tasks()),
      placement_(keyPlacementOf(layout, layout.unitOf(task))) {
  const pb::UnitPlan& unit = layout.unit(layout.unitOf(task));
  for (const pb::TaskSnapshot& snapshot : briefing.restore().tasks()) {
    if (snapshot.index() == index_ && snapshot.unit() == unit.name()) snapshot_ = snapshot;
  }
  for (const pb::TaskSnapshot& snapshot : briefing.former()) {
    if (snapshot.unit() == unit.name()) former_.push_back(&snapshot);
  }
  if (!former_.empty()) combine(unit.is_input());
}

void Inheritance::combine(bool isInput) {
  snapshot_.set_unit(former_.front()->unit());
  snapshot_.set_ended(std::ranges::all_of(former_, &pb::TaskSnapshot::ended));
  snapshot_.set_sending_is_over(std::ranges::all_of(former_, &pb::TaskSnapshot::sending_is_over));
  std::optional<std::int64_t> watermark;
  for (const pb::TaskSnapshot* former : former_) {
    // An input may now read the slowest split, and an output may have keys that the fastest task has closed.
    const std::int64_t own = former->has_watermark() ? former->watermark() : detail::kNoTime;
    if (!former->ended() && own != detail::kEndOfTime)
      watermark = isInput ? std::min(watermark.value_or(own), own) : std::max(watermark.value_or(own), own);
    if (!describe(*former).isInherited) continue;
    addCounters(*snapshot_.mutable_counters(), former->counters());
    snapshot_.mutable_late()->MergeFrom(former->late());
  }
  if (watermark) snapshot_.set_watermark(*watermark);
}

FormerTask Inheritance::describe(const pb::TaskSnapshot& former) const {
  return {static_cast<int>(former.index()), static_cast<int>(former_.size()), former.index() % count_ == index_};
}

bool Inheritance::mayHaveKeys(const pb::TaskSnapshot& former) const {
  if (placement_ != KeyPlacement::ByGroup)
    return former.index() == 0 && (placement_ == KeyPlacement::InAll || index_ == 0);
  for (std::uint32_t group = 0; group < 1U << detail::kKeyGroupBits; ++group) {
    if (detail::ownerOf(group, count_) == index_ &&
        detail::ownerOf(group, static_cast<std::uint32_t>(former_.size())) == former.index())
      return true;
  }
  return false;
}

bool Inheritance::ownsKey(std::uint32_t hash) const {
  return placement_ != KeyPlacement::ByGroup || detail::ownerOf(detail::keyGroupOf(hash), count_) == index_;
}

}  // namespace millrace
