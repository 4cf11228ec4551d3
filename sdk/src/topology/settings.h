#pragma once

#include <millrace/config.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "proto/plan.pb.h"

/// The engine's own settings, which share `Config` with the user's under the prefix `millrace.`.
namespace millrace::settings {

struct Number {
  std::string_view key;
  std::int64_t fallback;
  std::int64_t least;
  std::int64_t most;
  bool isPerUnit = true;

  /// Throws for a value out of range. One that ranges from 0 to 1 is read as a bool.
  std::int64_t in(const Config& config) const;
};

/// The most credit that floats among the channels into one task.
inline constexpr Number kQueueBytes{"millrace.queue-bytes", 4 << 20, 0, 1 << 30};

/// 0 takes only the last checkpoint.
inline constexpr Number kCheckpointMillis{"millrace.checkpoint-ms", 1000, 0, 86400000, false};
/// How often a unit's fault is retried at one place.
inline constexpr Number kRetries{"millrace.retries", 3, 0, 1000000, false};
/// The most restarts between two checkpoints.
inline constexpr Number kMaxRestarts{"millrace.max-restarts", 10, 0, 1000000, false};

/// How long a changed topology has for its start and first checkpoint.
inline constexpr Number kTrialMillis{"millrace.trial-ms", 60000, 1, 86400000, false};

inline constexpr Number kAckers{"millrace.ackers", 1, 0, 1000000};
inline constexpr Number kMessageTimeoutMillis{"millrace.message-timeout-ms", 30000, 1, std::int64_t{86400000} * 365};
inline constexpr Number kMaxPending{"millrace.max-pending", 32768, 1, 1 << 23};
inline constexpr Number kDebug{"millrace.debug", 0, 0, 1};

/// What is wrong with the engine's settings in `plan`, such as a misspelt name.
std::vector<std::string> check(const pb::Plan& plan);

}  // namespace millrace::settings
