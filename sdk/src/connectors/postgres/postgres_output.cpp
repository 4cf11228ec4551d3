#include <millrace/postgres.h>

#include "base/fail.h"
#include "connectors/postgres/postgres_connection.h"
#include "connectors/records/encoder.h"
#include "connectors/records/utf8.h"

namespace millrace {
namespace {

/// In COPY's text format, in which nothing but these four characters means anything.
void appendEscaped(std::string& to, std::string_view text, const std::string& field) {
  constexpr std::string_view kSpecial = "\\\n\r\t";
  bool isPlain = true;
  for (const char c : text) isPlain &= c >= ' ' && c <= '~' && c != '\\';
  if (isPlain) return void(to += text);
  if (text.find('\0') != std::string_view::npos || !isUtf8(text))
    fail("field '{}' holds a NUL or is not UTF-8, which PostgreSQL's text cannot be; emit it as Bytes", field);
  for (const char c : text) {
    const std::size_t special = kSpecial.find(c);
    if (special != std::string_view::npos) to += '\\';
    to += special != std::string_view::npos ? "\\nrt"[special] : c;
  }
}

class Postgres final : public Database {
 public:
  Postgres(const PostgresOutput::Options& options, const std::vector<std::string>& fields, bool hasWorked)
      : options_(options), table_(tableNamed(options.table.name)), columns_(quoteNames(fields)), hasWorked_(hasWorked) {
    const std::vector<std::string>& keys = options.table.upsertBy;
    if (keys.empty()) return;
    // One statement may change a row only once, so of a key's rows the last is taken.
    upsert_ = fmt::format(
        "INSERT INTO {0} ({1}) SELECT DISTINCT ON ({2}) {1} FROM pg_temp.millrace_rows ORDER BY {2}, millrace_order "
        "DESC{3};"
        "TRUNCATE pg_temp.millrace_rows",
        table_, columns_, quoteNames(keys), conflictClause(fields, keys));
  }

  void connect(const std::string& ownSetup) override {
    if (connection_) return;
    PostgresConnection& connection = connection_.emplace(options_.connection, hasWorked_);
    // Two that create a table at once would collide, IF NOT EXISTS or not.
    connection.runScript("BEGIN; SELECT pg_advisory_xact_lock(hashtext('millrace'))");
    if (!hasWorked_) connection.runScript(options_.table.setup);
    // Where they exist, no right to create them is needed.
    const std::string staged = tableNamed("millrace_staged_v1");
    if (!connection.run("SELECT 1 WHERE to_regclass($1) IS NOT NULL", {{staged}}))
      connection.runScript(fmt::format("{}; ALTER TABLE {} ALTER data SET STORAGE EXTERNAL", ownSetup, staged));
    if (!upsert_.empty()) {
      connection.runScript(fmt::format(
          "CREATE TEMP TABLE millrace_rows AS SELECT {} FROM {} WITH NO DATA;"
          "ALTER TABLE pg_temp.millrace_rows ADD millrace_order BIGINT GENERATED ALWAYS AS IDENTITY (CACHE 100000)",
          columns_, table_));
    }
    connection.runScript("COMMIT; BEGIN");
    write({});
    connection.runScript("ROLLBACK");
    hasWorked_ = true;
  }

  void disconnect() override { connection_.reset(); }
  void begin() override { connection_->runScript("BEGIN"); }

  std::optional<std::string> run(const std::string& sql, const std::vector<Parameter>& parameters) override {
    if (!connection_) fail("there is no connection");
    return connection_->run(sql, parameters);
  }

  void encode(std::string& chunk, const Tuple& tuple) override {
    for (std::size_t field = 0; field < tuple.size(); ++field) {
      const detail::ValueView& value = tuple.views()[field];
      if (value.type == ValueType::String) {
        appendEscaped(chunk, value.bytes(), tuple.fields()[field]);
      } else if (value.type >= ValueType::List) {
        std::string json;
        appendText(json, value);
        appendEscaped(chunk, json, tuple.fields()[field]);
      } else {
        if (value.type == ValueType::Null || value.type == ValueType::Bytes)
          chunk += value.type == ValueType::Null ? "\\N" : "\\\\x";
        appendText(chunk, value);
      }
      chunk += field + 1 < tuple.size() ? '\t' : '\n';
    }
  }

  void write(std::string_view chunk) override {
    connection_->copy(
        fmt::format("COPY {} ({}) FROM STDIN", upsert_.empty() ? table_ : "pg_temp.millrace_rows", columns_), chunk);
    if (!upsert_.empty()) connection_->runScript(upsert_);
  }

  std::string tableNamed(const std::string& name) const override {
    return (options_.schema.empty() ? "" : quoteName(options_.schema) + '.') + quoteName(name);
  }

 private:
  const PostgresOutput::Options& options_;
  const std::string table_;
  const std::string columns_;
  std::string upsert_;
  bool hasWorked_;
  std::optional<PostgresConnection> connection_;
};

}  // namespace

void PostgresOutput::Options::declare(OptionDeclarer& options) {
  options.add("connection", connection, "libpq's 'host=... dbname=...' or 'postgresql://...'");
  table.declare(options);
  options.add("schema", schema, "the table's schema; by default the search path decides");
}

void PostgresOutput::resolveOptions() { checkConnectionString(options_.connection); }

std::unique_ptr<Database> PostgresOutput::makeDatabase(const std::vector<std::string>& fields, bool isSetUp) {
  return std::make_unique<Postgres>(options_, fields, isSetUp);
}

}  // namespace millrace
