#pragma once

#include "proto/run.pb.h"
#include "topology/layout.h"

namespace millrace {

/// Fills `restore` and `former` with what the tasks of one worker need of the record's checkpoint.
void shareOutCheckpoint(const Layout& layout, const pb::RunRecord& record, std::uint32_t worker,
                        pb::Briefing& briefing);

}  // namespace millrace
