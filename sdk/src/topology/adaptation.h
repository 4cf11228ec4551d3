#pragma once

#include <string>
#include <vector>

#include "topology/layout.h"

// What it takes for a checkpoint to serve another graph, or other numbers of tasks.
namespace millrace {

/// Where a unit's keyed state is, going by the edges into it.
enum class KeyPlacement {
  /// Each key is in the task that owns its group.
  ByGroup,
  /// Only the first task gets tuples.
  InFirst,
  /// A table that every task has whole.
  InAll,
  /// Wherever its tuples happened to go.
  Anywhere,
};

KeyPlacement keyPlacementOf(const Layout& layout, UnitId unit);

struct Obstacle {
  /// Empty if there is none.
  std::string text;
  bool canBeDropped = false;
};

/// Names every state that would be lost or cannot be split. That of the units in `dropped` does not count.
Obstacle obstacleToAdapting(const Layout& from, const Layout& to, const std::vector<std::string>& dropped);
/// Throws for such an obstacle.
void checkAdaptable(const Layout& from, const Layout& to, const std::vector<std::string>& dropped);

/// Gives a unit another number of tasks, and so those that follow it.
void rescaleUnit(pb::Plan& plan, const std::string& unit, std::uint32_t tasks);

/// Takes over the rescales of `running`, for the units that `plan` asks the same number for as that one did.
void keepRescales(const pb::Plan& running, pb::Plan& plan);

}  // namespace millrace
