#include "master/sqlite_store.h"

#include <utility>

namespace millrace {

std::uint64_t SqliteStore::beginTerm() {
  const std::uint64_t term = termAfter(static_cast<std::uint64_t>(database_.integer("SELECT term FROM master")));
  database_.execute("UPDATE master SET term = ?", {static_cast<std::int64_t>(term)});
  return term;
}

std::vector<StoredRun> SqliteStore::load() {
  std::vector<StoredRun> runs;
  database_.query(
      "SELECT run, submission, record, discoveries FROM submissions JOIN records USING (run) "
      "LEFT JOIN discoveries USING (run) ORDER BY position",
      {}, [&](const Database::Row& row) {
        runs.push_back({std::string(row.bytes(0)), std::string(row.bytes(1)), std::string(row.bytes(2)), std::nullopt});
        if (!row.isNull(3)) runs.back().discoveries = row.bytes(3);
        return true;
      });
  return runs;
}

void SqliteStore::save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) {
  if (changes.empty() && forgotten.empty()) return;
  database_.transact([&] {
    for (const StoredRun& run : changes) {
      if (run.submission) {
        database_.execute(
            "INSERT INTO submissions (run, submission) VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET submission = "
            "excluded.submission",
            {run.id, *run.submission});
      }
      if (run.discoveries) {
        database_.execute("REPLACE INTO discoveries VALUES (?, ?)", {run.id, *run.discoveries});
      }
      database_.execute("REPLACE INTO records VALUES (?, ?)", {run.id, run.record});
    }
    for (const std::string& id : forgotten) {
      for (const char* sql : {"DELETE FROM submissions WHERE run = ?", "DELETE FROM records WHERE run = ?",
                              "DELETE FROM discoveries WHERE run = ?"}) {
        database_.execute(sql, {id});
      }
    }
  });
}

void SqliteStore::loadCache(const std::function<void(std::string_view, std::string_view)>& take) {
  database_.query("SELECT key, value FROM cache", {}, [&](const Database::Row& row) {
    take(row.bytes(0), row.bytes(1));
    return true;
  });
}

bool SqliteStore::hasCacheWrite(const pb::CacheRequest& write, std::uint64_t requestId) {
  return std::cmp_greater_equal(
      database_.integer("SELECT request FROM cache_writers WHERE client = ?", {write.client()}), requestId);
}

void SqliteStore::writeCache(const pb::CacheRequest& write, std::uint64_t requestId) {
  constexpr std::int64_t kRememberedWrites = 100000;
  database_.transact([&] {
    if (write.has_value()) {
      database_.execute("REPLACE INTO cache VALUES (?, ?)", {write.key(), write.value()});
    } else {
      database_.execute("DELETE FROM cache WHERE key = ?", {write.key()});
    }
    database_.execute("REPLACE INTO cache_writers (client, request) VALUES (?, ?)",
                      {write.client(), static_cast<std::int64_t>(requestId)});
    database_.execute("DELETE FROM cache_writers WHERE position < last_insert_rowid() - ?", {kRememberedWrites});
  });
}

std::string SqliteStore::storageFolder() {
  std::string name;
  database_.query("SELECT storage FROM master", {}, [&](const Database::Row& row) {
    name = row.bytes(0);
    return false;
  });
  return name;
}

void SqliteStore::setStorageFolder(const std::string& name) {
  database_.execute("UPDATE master SET storage = ?", {name});
}

}  // namespace millrace
