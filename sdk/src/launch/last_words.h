#pragma once

#include <optional>

#include "proto/worker.pb.h"

// A file in which a process that may be about to die says why. Each writing replaces the one before.
namespace millrace {

/// Null takes back what was said. Does not throw.
void leaveLastWords(int fd, const pb::Failure* failure);

std::optional<pb::Failure> readLastWords(int fd);

}  // namespace millrace
