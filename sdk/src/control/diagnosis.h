#pragma once

#include <vector>

#include "proto/master.pb.h"
#include "topology/layout.h"

namespace millrace {

/// Fills in the bottleneck, the hot keys, and the sentences about both. `loads` is by task, and the view has those of
/// the units.
void diagnose(const Layout& layout, const std::vector<pb::Load>& loads, const std::vector<pb::WorkerReport>& reports,
              pb::TopologyView& view);

}  // namespace millrace
