#pragma once

#include <millrace/tuple.h>

#include <array>
#include <string_view>
#include <vector>

namespace millrace {

/// How an edge chooses the tasks that get a tuple. `UnitDefinition` describes each.
enum class Grouping { Fields, Shuffle, LocalOrShuffle, All, Global, Direct, PartialKey, None, Custom };

/// As YAML spells them, in the same order.
inline constexpr std::array<std::string_view, 9> kGroupingNames{
    "fields", "shuffle", "local-or-shuffle", "all", "global", "direct", "partial-key", "none", "custom"};

/// A grouping of one's own. Each sending task has an object, which it calls from within `emit`. Its members are not
/// checkpointed.
class CustomGrouping {
 public:
  virtual ~CustomGrouping() = default;

  /// `targets` are the ids of the receiving unit's tasks, in order.
  virtual void prepare(int /*senderTask*/, const std::vector<int>& /*targets*/) {}

  /// Adds to `chosen`, which is empty, any number of the `targets`.
  virtual void chooseTasks(const Tuple& tuple, const std::vector<int>& targets, std::vector<int>& chosen) = 0;
};

}  // namespace millrace
