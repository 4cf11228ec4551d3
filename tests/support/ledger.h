#pragma once

#include <set>
#include <string>

#include "tests/support/cluster.h"

// The scenario `ledger`, whose every output row is numbered.
namespace millrace::test {

/// Takes `checkpointMillis` between checkpoints, and `pauseMicros` for each 200 rows. The rows go to `dir`/out.
Command ledgerCommand(const TempDir& dir, int rows, int pauseMicros, int checkpointMillis = 50,
                      const std::string& scenario = "ledger");

/// How the output differs from a clean run's without the rows `except`, such as `2 lost, 0 doubled`; or "exact".
std::string auditLedger(const TempDir& dir, int rows, const std::set<int>& except = {});

/// Waits until some rows are visible.
void awaitCommit(const TempDir& dir, std::size_t parts = 3);

}  // namespace millrace::test
