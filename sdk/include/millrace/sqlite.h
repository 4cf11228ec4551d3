#pragma once

#include <millrace/database_output.h>

namespace millrace {

/// Inserts or upserts each tuple into a table of an SQLite file, exactly once.
class SqliteOutput : public DatabaseOutput {
 public:
  struct Options {
    /// Made if it is missing. On a cluster, pin the unit to the slave that has it.
    std::string database;
    TableOptions table;

    void declare(OptionDeclarer& options);
  };

  explicit SqliteOutput(Options options) : options_(std::move(options)) {}

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;

 private:
  const TableOptions& table() const override { return options_.table; }
  std::unique_ptr<Database> makeDatabase(const std::vector<std::string>& fields, bool isSetUp) override;

  Options options_;
};

}  // namespace millrace
