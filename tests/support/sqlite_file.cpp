#include "tests/support/sqlite_file.h"

#include "base/fail.h"
#include "tests/support/helpers.h"

namespace millrace::test {

SqliteFile::SqliteFile(const std::string& path) {
  ::sqlite3_open(path.c_str(), &database_);
  ::sqlite3_busy_timeout(database_, 60000);
}

std::string SqliteFile::query(const std::string& sql) {
  std::string text;
  const auto addRow = [](void* to, int count, char** values, char** /*names*/) {
    for (int i = 0; i < count; ++i)
      static_cast<std::string*>(to)->append(values[i] != nullptr ? values[i] : "") += i + 1 < count ? '|' : '\n';
    return 0;
  };
  if (::sqlite3_exec(database_, sql.c_str(), addRow, &text, nullptr) != SQLITE_OK)
    fail("{}", ::sqlite3_errmsg(database_));
  return text;
}

std::vector<std::string> answerTo(const scenarios::TimeTrial& trial) {
  SqliteFile database;
  for (const char* input : {"a", "b"}) {
    std::string sql = fmt::format(
        "CREATE TABLE {0} (n INTEGER PRIMARY KEY, id, k, v, t); CREATE INDEX {0}_by_time ON {0} (k, t);", input);
    int row = 0;
    for (const auto& [id, key, value, millis] : trial.eventsOf(input)) {
      const std::string literal =
          key.type() == ValueType::String ? fmt::format("'{}'", key.asString()) : key.toString();
      sql += fmt::format("INSERT INTO {} VALUES ({}, {}, {}, {}, {});", input, row++, id, literal, value, millis);
    }
    database.query(sql);
  }
  return sorted(linesOf(database.query(scenarios::timeJobs().at(trial.job).sql)));
}

}  // namespace millrace::test
