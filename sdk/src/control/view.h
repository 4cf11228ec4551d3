#pragma once

#include "control/lifecycle.h"
#include "proto/master.pb.h"

namespace millrace {

/// What users are shown of a run, as far as its life cycle knows it.
pb::TopologyView describeRun(const Lifecycle& run);

/// `pending`, `running`, `paused`, `recovering`, `finished`, `failed` or `killed`.
const char* stateOf(const pb::RunRecord& record);

pb::CheckpointView describeCheckpoint(const pb::RunRecord& record);

/// The names of the objects in the view's `late_folder`, each task's in order.
std::vector<std::string> lateObjectsOf(const pb::TopologyView& view);

/// Leaves out the hot keys, and the tuples that failures quote.
void hideTuples(pb::TopologyView& view);

}  // namespace millrace
