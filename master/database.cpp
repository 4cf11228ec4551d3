#include "master/database.h"

#include <sqlite3.h>

#include <array>

#include "base/fail.h"

namespace millrace {
namespace {

/// Each leads from one format to the next, from the empty file on.
constexpr std::array<const char*, Database::kFormat> kSteps{R"(
  CREATE TABLE master (term INTEGER NOT NULL);
  INSERT INTO master VALUES (0);
  CREATE TABLE submissions (position INTEGER PRIMARY KEY, run BLOB UNIQUE NOT NULL, submission BLOB NOT NULL);
  CREATE TABLE records (run BLOB PRIMARY KEY, record BLOB NOT NULL);
  CREATE TABLE discoveries (run BLOB PRIMARY KEY, discoveries BLOB NOT NULL);
  CREATE TABLE output (run BLOB, number INTEGER, attempt INTEGER, worker INTEGER, is_stderr INTEGER, text BLOB, unit BLOB,
                       PRIMARY KEY (run, number));
  CREATE TABLE output_receipts (run BLOB, attempt INTEGER, worker INTEGER, next_chunk INTEGER,
                                PRIMARY KEY (run, attempt, worker));
  CREATE TABLE cache (key BLOB PRIMARY KEY, value BLOB NOT NULL);
  CREATE TABLE cache_writers (position INTEGER PRIMARY KEY, client BLOB UNIQUE NOT NULL, request INTEGER NOT NULL);
  PRAGMA user_version = 1;
)",
                                                            R"(
  ALTER TABLE master ADD COLUMN storage BLOB NOT NULL DEFAULT '';
  ALTER TABLE output ADD COLUMN chunk INTEGER NOT NULL DEFAULT -1;
  PRAGMA user_version = 2;
)"};

}  // namespace

bool Database::Row::isNull(int column) const { return sqlite3_column_type(statement_, column) == SQLITE_NULL; }

std::int64_t Database::Row::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

Database::Database(fs::path file) : file_(std::move(file)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open(file_.c_str(), &connection);
  connection_.reset(connection);
  check(result == SQLITE_OK);
  const std::int64_t format = integer("PRAGMA user_version");
  if (format > kFormat) {
    fail("'{}' has format {}, from a newer Millrace; this one reads up to format {}", file_.string(), format, kFormat);
  }
  execute("PRAGMA journal_mode = WAL");
  execute("PRAGMA synchronous = FULL");
  for (auto step = static_cast<std::size_t>(format); step < kSteps.size(); ++step)
    transact([&] { check(sqlite3_exec(connection, kSteps[step], nullptr, nullptr, nullptr) == SQLITE_OK); });
}

void Database::check(bool succeeded) const {
  if (!succeeded) fail("the master cannot use its store '{}': {}", file_.string(), sqlite3_errmsg(connection_.get()));
}

void Database::query(const char* sql, std::initializer_list<Parameter> parameters,
                     const std::function<bool(const Row&)>& visit) {
  auto& prepared = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  sqlite3_stmt* statement = prepared.get();
  if (statement == nullptr) {
    check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr) == SQLITE_OK);
    prepared.reset(statement);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> resetAtExit(statement, sqlite3_reset);
  int index = 0;
  for (const Parameter& parameter : parameters) {
    ++index;
    if (const auto* bytes = std::get_if<std::string_view>(&parameter)) {
      // A null pointer would bind NULL.
      check(sqlite3_bind_blob64(statement, index, bytes->empty() ? "" : bytes->data(), bytes->size(), nullptr) ==
            SQLITE_OK);
    } else {
      check(sqlite3_bind_int64(statement, index, std::get<std::int64_t>(parameter)) == SQLITE_OK);
    }
  }
  int result = sqlite3_step(statement);
  while (result == SQLITE_ROW && visit(Row(statement))) result = sqlite3_step(statement);
  check(result == SQLITE_ROW || result == SQLITE_DONE);
}

void Database::execute(const char* sql, std::initializer_list<Parameter> parameters) {
  query(sql, parameters, [](const Row&) { return true; });
}

std::int64_t Database::integer(const char* sql, std::initializer_list<Parameter> parameters) {
  std::int64_t value = 0;
  query(sql, parameters, [&](const Row& row) {
    value = row.integer(0);
    return false;
  });
  return value;
}

void Database::transact(const std::function<void()>& work) {
  execute("BEGIN IMMEDIATE");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    // Fails harmlessly if the error has already rolled back.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace millrace
