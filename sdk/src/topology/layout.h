#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "proto/plan.pb.h"

namespace millrace {

/// Tasks are numbered from 0, unit by unit.
using TaskId = std::uint32_t;
using UnitId = std::uint32_t;
using EdgeId = std::uint32_t;

/// Users count tasks from 1, as Storm does.
inline int publicId(TaskId task) { return static_cast<int>(task) + 1; }

inline constexpr std::size_t kRunIdDigits = 16;

std::optional<std::string> checkTopologyName(const std::string& name);

/// Every limit that `plan` passes, and every index in it that points nowhere.
std::vector<std::string> checkLimits(const pb::Plan& plan);

bool hasDeadLetters(const pb::UnitPlan& unit);

/// The tasks and chains of a plan that passed `checkLimits`. Every process derives the same from the same plan.
class Layout {
 public:
  explicit Layout(pb::Plan plan);

  const pb::Plan& plan() const { return plan_; }
  UnitId unitCount() const { return static_cast<UnitId>(plan_.units_size()); }
  const pb::UnitPlan& unit(UnitId id) const { return plan_.units(static_cast<int>(id)); }
  const pb::EdgePlan& edge(EdgeId id) const { return plan_.edges(static_cast<int>(id)); }
  const pb::StreamPlan& streamOf(const pb::EdgePlan& edge) const {
    return unit(edge.from_unit()).streams(static_cast<int>(edge.stream()));
  }
  const std::vector<EdgeId>& edgesInto(UnitId unit) const { return edgesInto_[unit]; }
  const std::vector<EdgeId>& edgesFrom(UnitId unit) const { return edgesFrom_[unit]; }

  std::optional<UnitId> unitNamed(std::string_view name) const;
  /// The same, throwing if there is none.
  UnitId requireUnit(const std::string& name) const;
  bool hasDeadLetters(const std::string& unit) const;

  TaskId taskCount() const { return static_cast<TaskId>(unitOfTask_.size()); }
  TaskId taskId(UnitId unit, std::uint32_t index) const { return firstTask_[unit] + index; }
  UnitId unitOf(TaskId task) const { return unitOfTask_[task]; }
  std::uint32_t indexOf(TaskId task) const { return task - firstTask_[unitOf(task)]; }
  std::string taskName(TaskId task) const;

  /// Whether the unit's one incoming edge is made of direct calls.
  bool isFused(UnitId unit) const;
  /// The tasks that share a thread, head first, for each thread of the topology.
  std::vector<std::vector<TaskId>> chains() const;

  struct Receivers {
    std::vector<TaskId> ofTuples;
    /// Tasks that the grouping never chooses. They get only markers, so that they take checkpoints and end.
    std::vector<TaskId> ofMarkersOnly;
  };
  /// The tasks that `sender` has channels to along an edge that is not fused.
  Receivers receivers(EdgeId id, TaskId sender, const std::vector<std::uint32_t>& workerOfTask) const;

 private:
  pb::Plan plan_;
  std::vector<TaskId> firstTask_;
  std::vector<UnitId> unitOfTask_;
  std::vector<std::vector<EdgeId>> edgesInto_;
  std::vector<std::vector<EdgeId>> edgesFrom_;
};

}  // namespace millrace
