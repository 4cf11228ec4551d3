#pragma once

#include <millrace/database_output.h>

namespace millrace {

/// Inserts or upserts each tuple into a PostgreSQL table, exactly once, with COPY.
class PostgresOutput : public DatabaseOutput {
 public:
  struct Options {
    /// libpq's `host=... dbname=...` or `postgresql://...`. What it leaves out comes from the slave's `PG*`
    /// variables and `~/.pgpass`.
    std::string connection;
    TableOptions table;
    /// Of the table and the staged rows. By default the connection's search path decides.
    std::string schema{};

    void declare(OptionDeclarer& options);
  };

  explicit PostgresOutput(Options options) : options_(std::move(options)) {}

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;

 private:
  const TableOptions& table() const override { return options_.table; }
  std::unique_ptr<Database> makeDatabase(const std::vector<std::string>& fields, bool isSetUp) override;

  Options options_;
};

}  // namespace millrace
