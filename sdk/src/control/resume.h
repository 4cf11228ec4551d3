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
/// if the checkpoint is of another graph.
RunStart startFrom(const StateDirectory& directory, const pb::Plan& plan, const std::string& runId);

}  // namespace millrace
