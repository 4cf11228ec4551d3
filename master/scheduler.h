#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/run.pb.h"
#include "topology/layout.h"

namespace millrace {

struct SlaveRoom {
  std::string id;
  std::uint64_t incarnation;
  /// The number of further tasks that it takes.
  std::uint32_t free;
  std::vector<std::string> labels{};
};

struct Schedule {
  /// Has no workers if the topology must wait.
  pb::Placement placement;
  /// Why it must wait, or how the placement differs from what was asked for.
  std::string remark;
};

/// Takes the slaves with the most room, and spreads each unit evenly over them, keeping chains whole. Slaves with the
/// labels that units ask for come first.
Schedule schedule(const Layout& layout, std::vector<SlaveRoom> slaves);

/// A worker on the slave `from` could not reach one on `to`.
struct Cut {
  std::string from;
  std::string to;
};

/// The same on the other slaves. Which end of a cut is at fault is not known, so it leaves out both if it can, else
/// one, else none.
Schedule scheduleAround(const std::vector<Cut>& cuts, const Layout& layout, std::vector<SlaveRoom> slaves);

}  // namespace millrace
