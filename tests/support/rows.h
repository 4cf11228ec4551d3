#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/support/cluster.h"

namespace millrace::test {

/// `row N` and a line feed, for each N from `begin` to before `end`.
inline std::string rows(int begin, int end) {
  std::string text;
  for (int row = begin; row < end; ++row) text += fmt::format("row {}\n", row);
  return text;
}

inline void append(const fs::path& path, std::string_view text) {
  File(path, O_WRONLY | O_CREAT | O_APPEND).write(text);
}

/// Runs a shell command that must succeed, and returns what it printed.
std::string shell(const std::string& command);

void awaitLines(const fs::path& directory, std::size_t count);

/// Kills one of its workers, and waits until that is noticed.
void killAWorker(const Cluster& cluster, const std::string& topology);

/// What follows `listening on ` in the log.
std::string awaitAddress(const Child& child);

}  // namespace millrace::test
