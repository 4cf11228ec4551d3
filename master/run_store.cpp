#include "master/run_store.h"

#include "base/clock.h"
#include "base/fail.h"
#include "storage/seal.h"

namespace millrace {
namespace {

template <class Message>
Message parse(const Database::Row& row, int column) {
  Message message;
  unseal(row.bytes(column), message, fmt::format("run {} in the master's store", row.bytes(0)));
  return message;
}

}  // namespace

std::uint64_t RunStore::beginTerm() {
  database_.execute("UPDATE master SET term = max(term + 1, ?)", {unixMillis()});
  return static_cast<std::uint64_t>(database_.integer("SELECT term FROM master"));
}

std::vector<StoredRun> RunStore::load() {
  std::vector<StoredRun> runs;
  database_.query(
      "SELECT run, submission, record, discoveries FROM submissions JOIN records USING (run) "
      "LEFT JOIN discoveries USING (run) ORDER BY position",
      {}, [&](const Database::Row& row) {
        runs.push_back(
            {std::string(row.bytes(0)), parse<pb::Submission>(row, 1), parse<pb::RunRecord>(row, 2), std::nullopt});
        if (!row.isNull(3)) runs.back().discoveries = parse<pb::Discoveries>(row, 3);
        return true;
      });
  return runs;
}

void RunStore::save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) {
  if (changes.empty() && forgotten.empty()) return;
  database_.transact([&] {
    for (const StoredRun& run : changes) {
      if (run.submission) {
        database_.execute(
            "INSERT INTO submissions (run, submission) VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET submission = "
            "excluded.submission",
            {run.id, seal(*run.submission)});
      }
      if (run.discoveries) {
        database_.execute("REPLACE INTO discoveries VALUES (?, ?)", {run.id, seal(*run.discoveries)});
      }
      database_.execute("REPLACE INTO records VALUES (?, ?)", {run.id, seal(run.record)});
    }
    for (const std::string& id : forgotten) {
      for (const char* sql : {"DELETE FROM submissions WHERE run = ?", "DELETE FROM records WHERE run = ?",
                              "DELETE FROM discoveries WHERE run = ?", "DELETE FROM output WHERE run = ?",
                              "DELETE FROM output_receipts WHERE run = ?"}) {
        database_.execute(sql, {id});
      }
    }
  });
}

}  // namespace millrace
