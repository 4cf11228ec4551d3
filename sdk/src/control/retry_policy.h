#pragma once

#include <cstdint>
#include <string>

#include "base/clock.h"
#include "proto/run.pb.h"
#include "topology/layout.h"

namespace millrace {

struct Verdict {
  bool restart = false;
  Duration delay{};
  /// Why there is no restart, or what is special about it.
  std::string remark;
};

/// Decides whether a failed attempt is followed by another, and notes the failure in `run`'s retry record.
///
/// A fault is retried a few times at the same place. Then its tuple becomes poison if the unit has a dead-letter
/// stream, and otherwise the run fails. Any failures are bounded while no checkpoint gets published between them.
Verdict judgeFailure(const Layout& layout, const pb::Failure& failure, pb::RunRecord& run);

/// For a checkpoint that is being published.
void notePassedPoison(const pb::Checkpoint& checkpoint, pb::RetryRecord& retries);

}  // namespace millrace
