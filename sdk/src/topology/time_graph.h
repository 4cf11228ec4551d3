#pragma once

#include <set>
#include <string>
#include <vector>

#include "topology/layout.h"

namespace millrace {

/// Where event time matters in a graph, and which inputs must keep in step.
class TimeGraph {
 public:
  explicit TimeGraph(const Layout& layout);

  /// Whether the unit works by event time, or feeds one that does.
  bool carriesTime(UnitId unit) const { return carriesTime_[unit]; }
  /// Whether every input that feeds the unit, or that it is, ends by itself.
  bool isBounded(UnitId unit) const;

  /// The inputs that feed some window together with this one, itself among them.
  const std::set<UnitId>& peersOf(UnitId input) const { return peers_[input]; }
  /// The inputs that fill a table which this one's tuples are looked up in, and so go first.
  const std::set<UnitId>& tablesOf(UnitId input) const { return tables_[input]; }

  std::vector<std::string> problems() const;

 private:
  const Layout& layout_;
  /// By unit.
  std::vector<std::set<UnitId>> inputs_;
  std::vector<bool> carriesTime_;
  std::vector<std::set<UnitId>> peers_;
  std::vector<std::set<UnitId>> tables_;
};

}  // namespace millrace
