#include "master/output_log.h"

namespace millrace {
namespace {

/// What an entry counts for beside its text.
constexpr std::int64_t kOverhead = 64;

}  // namespace

OutputLog::Extent& OutputLog::extentOf(const std::string& run) {
  if (!extents_.contains(run)) {
    database_.query("SELECT min(number), max(number) + 1, sum(length(text) + ?) FROM output WHERE run = ?",
                    {kOverhead, run}, [&](const Database::Row& row) {
                      extents_[run] = {std::max(row.integer(0), start_), std::max(row.integer(1), start_),
                                       row.integer(2), 0};
                      return false;
                    });
  }
  return extents_.at(run);
}

bool OutputLog::makeRoom(const std::string& run, Extent& extent, bool lossless) {
  for (; extent.bytes > kBytesPerRun; ++extent.first) {
    if (lossless && extent.first >= extent.delivered) return false;
    extent.bytes -= kOverhead + database_.integer("SELECT length(text) FROM output WHERE run = ? AND number = ?",
                                                  {run, extent.first});
    database_.execute("DELETE FROM output WHERE run = ? AND number = ?", {run, extent.first});
  }
  return true;
}

void OutputLog::insert(const pb::WorkerId& worker, const pb::OutputChunk& chunk, std::int64_t number, Extent& extent) {
  database_.execute("INSERT INTO output VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    {worker.run_id(), extent.end++, worker.attempt(), worker.index(), chunk.is_stderr() ? 1 : 0,
                     chunk.text(), chunk.unit(), number});
  extent.bytes += kOverhead + static_cast<std::int64_t>(chunk.text().size());
}

void OutputLog::remark(const pb::WorkerId& worker, std::string text, Extent& extent) {
  pb::OutputChunk chunk;
  chunk.set_is_stderr(true);
  chunk.set_text(std::move(text));
  insert(worker, chunk, -1, extent);
}

void OutputLog::takeOver(std::uint64_t generation, const std::map<std::string, bool>& inherited) {
  // It stays within the integers that a JSON reader's doubles hold.
  start_ = static_cast<std::int64_t>(generation << 32);
  database_.transact([&] {
    database_.execute("DELETE FROM output");
    database_.execute("DELETE FROM output_receipts");
    for (const auto& [run, hasLost] : inherited) {
      inherited_.insert(run);
      if (hasLost) extents_[run] = {start_ + 1, start_ + 1};
      pb::WorkerId nobody;
      nobody.set_run_id(run);
      remark(nobody, "millrace: a master took over here; what was printed before is kept only in the slaves' logs\n",
             extentOf(run));
    }
  });
}

void OutputLog::forget(const std::string& run) {
  database_.transact([&] {
    database_.execute("DELETE FROM output WHERE run = ?", {run});
    database_.execute("DELETE FROM output_receipts WHERE run = ?", {run});
  });
  extents_.erase(run);
  inherited_.erase(run);
}

std::uint64_t OutputLog::append(const pb::WorkerStatus& status, bool lossless) {
  const pb::WorkerId& worker = status.id();
  const std::string& run = worker.run_id();
  const auto first = static_cast<std::int64_t>(status.first_chunk());
  const std::int64_t expected =
      database_.integer("SELECT next_chunk FROM output_receipts WHERE run = ? AND attempt = ? AND worker = ?",
                        {run, worker.attempt(), worker.index()});
  std::int64_t next = expected;
  Extent extent = extentOf(run);
  database_.transact([&] {
    if (next < first && (expected > 0 || !inherited_.contains(run)))
      remark(worker, "\nmillrace: some output is missing here, because it came faster than the master took it\n",
             extent);
    next = std::max(next, first);
    for (; next < first + status.output_size() && makeRoom(run, extent, lossless); ++next) {
      insert(worker, status.output(static_cast<int>(next - first)), next, extent);
    }
    if (next == expected) return;
    database_.execute("REPLACE INTO output_receipts VALUES (?, ?, ?, ?)",
                      {run, worker.attempt(), worker.index(), next});
  });
  extents_[run] = extent;
  return static_cast<std::uint64_t>(next);
}

void OutputLog::markDelivered(const std::string& run, std::uint64_t next) {
  Extent& extent = extentOf(run);
  extent.delivered = std::max(extent.delivered, static_cast<std::int64_t>(next));
}

void OutputLog::read(const std::string& run, std::uint64_t next, pb::Reply& reply) {
  constexpr std::size_t kReplyBytes = 1 << 20;
  std::size_t bytes = 0;
  database_.query(
      "SELECT number, attempt, worker, is_stderr, text, unit, chunk FROM output WHERE run = ? AND number >= ? ORDER BY "
      "number",
      {run, static_cast<std::int64_t>(next)}, [&](const Database::Row& row) {
        pb::OutputEntry& entry = *reply.add_output();
        entry.set_number(static_cast<std::uint64_t>(row.integer(0)));
        entry.set_attempt(static_cast<std::uint32_t>(row.integer(1)));
        entry.set_worker(static_cast<std::uint32_t>(row.integer(2)));
        entry.mutable_chunk()->set_is_stderr(row.integer(3) != 0);
        entry.mutable_chunk()->set_text(std::string(row.bytes(4)));
        entry.mutable_chunk()->set_unit(std::string(row.bytes(5)));
        if (row.integer(6) >= 0) entry.set_chunk_number(static_cast<std::uint64_t>(row.integer(6)));
        bytes += entry.chunk().text().size();
        return bytes < kReplyBytes;
      });
  reply.set_output_start(static_cast<std::uint64_t>(start_));
  reply.set_output_end(end(run));
}

}  // namespace millrace
