#pragma once

#include <sqlite3.h>

#include <string>
#include <vector>

#include "tests/topologies/time_jobs.h"

namespace millrace::test {

class SqliteFile {
 public:
  explicit SqliteFile(const std::string& path = ":memory:");
  SqliteFile(const SqliteFile&) = delete;
  ~SqliteFile() { ::sqlite3_close(database_); }

  /// A line for each row, with `|` between its values.
  std::string query(const std::string& sql);

 private:
  sqlite3* database_ = nullptr;
};

/// What SQLite says that the trial's result is, sorted.
std::vector<std::string> answerTo(const scenarios::TimeTrial& trial);

}  // namespace millrace::test
