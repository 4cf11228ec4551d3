#pragma once

#include <millrace/transactional_output.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace millrace {

class Database;

struct TableOptions {
  /// Each field goes to its column of the same name.
  std::string name;
  /// Fields with a unique index on them. A row replaces the one with the same values in these. With none, rows are
  /// inserted.
  std::vector<std::string> upsertBy{};
  /// SQL that each task runs when the run starts, such as `CREATE TABLE IF NOT EXISTS ...`.
  std::string setup{};

  void declare(OptionDeclarer& options);
};

/// What the database outputs share. Each row takes effect once: rows are staged in the database, and moved to their
/// table by the transaction that records a checkpoint's commit. While the database is down, the task waits.
class DatabaseOutput : public ITransactionalOutput {
 public:
  ~DatabaseOutput() override;

  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  std::string prepare(std::uint64_t checkpoint) override;
  void commit(const std::string& handle) override;
  void abort() override;
  void close() override;

 protected:
  DatabaseOutput();

  virtual const TableOptions& table() const = 0;
  virtual std::unique_ptr<Database> makeDatabase(const std::vector<std::string>& fields, bool isSetUp) = 0;

 private:
  class Staging;

  /// The last chunk that is in a checkpoint.
  std::int64_t prepared_ = 0;
  /// The SQL that has been run, which an upgrade may change.
  std::string setup_;
  std::unique_ptr<Staging> staging_;
};

}  // namespace millrace
