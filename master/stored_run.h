#pragma once

#include <optional>
#include <string>

#include "control/resume.h"
#include "proto/package.pb.h"

namespace millrace {

/// A run as the master's store holds it, in sealed messages. As a change, the parts that are absent stay as they are.
struct StoredRun {
  /// `submission` and `discoveries` may be null.
  static StoredRun of(std::string id, const pb::Submission* submission, const pb::RunRecord& record,
                      const pb::Discoveries* discoveries);

  /// These throw for what is damaged or missing.
  pb::Submission openSubmission() const;
  RunStart open() const;

  std::string id;
  std::optional<std::string> submission;
  std::string record;
  std::optional<std::string> discoveries;
};

}  // namespace millrace
