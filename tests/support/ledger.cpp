#include "tests/support/ledger.h"

#include <fmt/core.h>

#include <algorithm>

#include "tests/topologies/ledger_keys.h"

namespace millrace::test {

Command ledgerCommand(const TempDir& dir, int rows, int pauseMicros, int checkpointMillis,
                      const std::string& scenario) {
  return {"scenario",
          scenario,
          "--name",
          "ledger",
          "-Ddir=" + dir.path().string(),
          fmt::format("-Dcount={}", rows),
          fmt::format("-Dpause-us={}", pauseMicros),
          fmt::format("-Dmillrace.checkpoint-ms={}", checkpointMillis)};
}

std::string auditLedger(const TempDir& dir, int rows, const std::set<int>& except) {
  std::vector<std::string> expected;
  std::map<int, std::pair<int, std::int64_t>> totals;
  for (int row = 0; row < rows; ++row) {
    if (except.contains(row)) continue;
    expected.push_back(fmt::format("row {}", row));
    ++totals[row % scenarios::kLedgerKeys].first;
    totals[row % scenarios::kLedgerKeys].second += row;
  }
  for (const auto& [key, total] : totals)
    expected.push_back(fmt::format("key {} {} {}", key, total.first, total.second));
  std::ranges::sort(expected);
  const std::vector<std::string> found = readParts(dir / "out");
  std::vector<std::string> lost;
  std::vector<std::string> extra;
  std::ranges::set_difference(expected, found, std::back_inserter(lost));
  std::ranges::set_difference(found, expected, std::back_inserter(extra));
  if (!lost.empty() || !extra.empty()) return fmt::format("{} lost, {} doubled or wrong", lost.size(), extra.size());
  return fs::exists(dir / "out/_SUCCESS") ? "exact" : "exact, but not marked complete";
}

void awaitCommit(const TempDir& dir, std::size_t parts) {
  await("rows to be committed", [&] {
    const auto isPart = [](const std::string& name) { return name.starts_with("part-"); };
    return static_cast<std::size_t>(std::ranges::count_if(namesIn(dir / "out"), isPart)) >= parts;
  });
}

}  // namespace millrace::test
