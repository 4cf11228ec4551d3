#pragma once

#include <optional>
#include <string>

#include "proto/package.pb.h"
#include "proto/run.pb.h"

namespace millrace {

/// A run as the master's store holds it. As a change, the parts that are absent stay as they are.
struct StoredRun {
  std::string id;
  std::optional<pb::Submission> submission;
  pb::RunRecord record;
  std::optional<pb::Discoveries> discoveries;
};

}  // namespace millrace
