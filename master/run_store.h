#pragma once

#include <string>
#include <vector>

#include "master/database.h"
#include "master/stored_run.h"

namespace millrace {

/// What a master must know when it is started again.
class RunStore {
 public:
  explicit RunStore(Database& database) : database_(database) {}

  /// Higher than every earlier term, even if the store was replaced in between.
  std::uint64_t beginTerm();
  /// In the order of submission.
  std::vector<StoredRun> load();
  /// All or nothing.
  void save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten);

 private:
  Database& database_;
};

}  // namespace millrace
