#pragma once

#include <optional>
#include <string>

#include "proto/run.pb.h"
#include "storage/state_directory.h"

namespace millrace {

/// What a run starts from.
struct RunStart {
  pb::RunRecord record;
  std::optional<pb::Discoveries> discoveries;
};

RunStart freshStart(const std::string& runId);

/// Carries on from what `directory` holds, or starts afresh if that is no checkpoint. Throws, naming the differences,
/// if the checkpoint is of another graph, unless it is a savepoint that can be adapted.
RunStart startFrom(const StateDirectory& directory, const pb::Plan& plan, const std::string& runId);
/// The same for a checkpoint that is known. The units in its change's `dropped` start empty.
RunStart startFrom(const pb::SavedRun& saved, const pb::Plan& plan, const std::string& source);

/// Forgets what was discovered for inputs that `plan` lacks, or that start anew.
void keepDiscoveriesFor(const pb::Plan& plan, RunStart& start);

}  // namespace millrace
