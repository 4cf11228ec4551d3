#include <millrace/database_output.h>
#include <millrace/outage.h>

#include <sstream>

#include "base/fail.h"
#include "connectors/databases/database.h"
#include "connectors/records/encoder.h"

namespace millrace {
namespace {

constexpr std::size_t kChunkBytes = 2 << 20;

}  // namespace

/// Chunks are numbered upward across attempts, so one number for each task says what is committed. The names of the two
/// tables carry the version of their format.
class DatabaseOutput::Staging {
 public:
  Staging(std::unique_ptr<Database> database, std::vector<std::size_t> keys, TaskContext& task)
      : database_(std::move(database)),
        keys_(std::move(keys)),
        outage_(task),
        writer_(fmt::format("{} {} {}", task.runId(), task.taskIndex(), task.unitName())),
        staged_(database_->tableNamed("millrace_staged_v1")),
        commits_(database_->tableNamed("millrace_commits_v1")),
        firstOfAttempt_(std::int64_t{task.attempt()} << 32),
        firstUnprepared_(firstOfAttempt_),
        next_(firstOfAttempt_) {
    persist([] {});
  }

  void add(const Tuple& tuple) {
    for (const std::size_t key : keys_) {
      if (tuple.isNull(key)) fail("the key field '{}' is null, so the row can replace no other", tuple.fields()[key]);
    }
    database_->encode(chunk_, tuple);
    if (chunk_.size() >= kChunkBytes) stage();
  }

  /// The handle is the last chunk of the checkpoint before, and the first and last of this one.
  std::string prepare(std::int64_t& prepared) {
    stage();
    if (next_ == firstUnprepared_) return {};
    const std::int64_t before = std::exchange(prepared, next_ - 1);
    return fmt::format("{} {} {}", before, std::exchange(firstUnprepared_, next_), prepared);
  }

  void commit(const std::string& handle) {
    std::int64_t before = 0;
    std::int64_t first = 0;
    std::int64_t last = 0;
    if (!(std::istringstream(handle) >> before >> first >> last)) fail("the handle '{}' is damaged", handle);
    persist([&] {
      database_->begin();
      // This locks the task's row, so an earlier attempt that is still alive cannot commit the same chunks.
      const std::int64_t committed = std::stoll(
          run(fmt::format("INSERT INTO {} VALUES ($1, $2) ON CONFLICT (writer) DO UPDATE SET writer = excluded.writer "
                          "RETURNING CAST(last_chunk AS TEXT)",
                          commits_),
              0)
              .value());
      if (committed < before) failLost();
      for (std::int64_t chunk = std::max(first, committed + 1); chunk <= last; ++chunk) {
        const auto rows =
            run(fmt::format("DELETE FROM {} WHERE writer = $1 AND chunk = $2 RETURNING data", staged_), chunk);
        if (!rows) failLost();
        database_->write(*rows);
      }
      run(fmt::format(
              "INSERT INTO {} VALUES ($1, $2) ON CONFLICT (writer) DO UPDATE SET last_chunk = excluded.last_chunk",
              commits_),
          std::max(last, committed));
      database_->run("COMMIT", {});
    });
  }

  void abort(std::int64_t prepared) {
    persist([&] {
      if (prepared > 0 &&
          !run(fmt::format("SELECT writer FROM {} WHERE writer = $1 AND last_chunk >= $2", commits_), prepared))
        failLost();
      if (run(fmt::format("SELECT writer FROM {} WHERE writer = $1 AND last_chunk >= $2", commits_), firstOfAttempt_))
        failFatally("the database is ahead of this run: another one from the same state has written to it");
      run(fmt::format("DELETE FROM {} WHERE writer = $1 AND chunk < $2", staged_), firstOfAttempt_);
    });
  }

  void discardUnprepared() {
    try {
      for (std::int64_t chunk = firstUnprepared_; chunk < next_; ++chunk)
        run(fmt::format("DELETE FROM {} WHERE writer = $1 AND chunk = $2", staged_), chunk);
    } catch (const Error&) {
      // They harm nothing, and a restart removes them.
      return;
    }
  }

 private:
  [[noreturn]] void failLost() const {
    failFatally(
        "the database lacks rows that this run has written to it: it is another one than before, has gone back "
        "to an older state, or {} or {} was changed",
        staged_, commits_);
  }

  std::optional<std::string> run(const std::string& sql, std::int64_t number) {
    return database_->run(sql, {{writer_}, {std::to_string(number)}});
  }

  /// Runs `work`, which may be repeated, until the database has taken it.
  template <class Work>
  void persist(Work work) {
    outage_.retry([&] {
      try {
        database_->connect(fmt::format(
            "CREATE TABLE IF NOT EXISTS {} (writer TEXT, chunk BIGINT, data BYTEA, PRIMARY KEY (writer, chunk));"
            "CREATE TABLE IF NOT EXISTS {} (writer TEXT PRIMARY KEY, last_chunk BIGINT NOT NULL)",
            staged_, commits_));
        work();
      } catch (const Error&) {
        database_->disconnect();
        throw;
      }
    });
  }

  void stage() {
    if (chunk_.empty()) return;
    persist([&] {
      database_->run(fmt::format("INSERT INTO {} VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", staged_),
                     {{writer_}, {std::to_string(next_)}, {chunk_, true}});
    });
    ++next_;
    chunk_.clear();
  }

  const std::unique_ptr<Database> database_;
  const std::vector<std::size_t> keys_;
  Outage outage_;
  const std::string writer_;
  const std::string staged_;
  const std::string commits_;
  const std::int64_t firstOfAttempt_;
  std::int64_t firstUnprepared_;
  std::int64_t next_;
  std::string chunk_;
};

DatabaseOutput::DatabaseOutput() = default;
DatabaseOutput::~DatabaseOutput() = default;

void DatabaseOutput::declareState(StateDeclarer& state) {
  state.member("setup", setup_, [](std::string& own, const std::string& former, const FormerTask&) { own = former; });
  // Chunks are kept by the task's index.
  state.member("prepared", prepared_, [this](std::int64_t& own, std::int64_t former, const FormerTask& task) {
    if (task.index == context().taskIndex()) own = former;
  });
}

void DatabaseOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  const std::vector<std::string> fields = incomingFields(context());
  std::vector<std::size_t> keys;
  for (const std::string& key : table().upsertBy) keys.push_back(indexOfField(fields, key, "upsert-by"));
  const bool isSetUp = std::exchange(setup_, table().setup) == table().setup && context().isRestored();
  staging_ = std::make_unique<Staging>(makeDatabase(fields, isSetUp), std::move(keys), context());
}

void DatabaseOutput::execute(const Tuple& tuple) { staging_->add(tuple); }
std::string DatabaseOutput::prepare(std::uint64_t /*checkpoint*/) { return staging_->prepare(prepared_); }
void DatabaseOutput::commit(const std::string& handle) { staging_->commit(handle); }
void DatabaseOutput::abort() { staging_->abort(prepared_); }

void DatabaseOutput::close() {
  staging_->discardUnprepared();
  staging_.reset();
}

}  // namespace millrace
