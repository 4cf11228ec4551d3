#include <millrace/outage.h>
#include <millrace/sqlite.h>
#include <sqlite3.h>

#include <cmath>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "connectors/databases/database.h"
#include "connectors/records/encoder.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

using detail::ValueView;

class Sqlite final : public Database {
 public:
  Sqlite(const SqliteOutput::Options& options, const std::vector<std::string>& fields, bool hasWorked)
      : options_(options),
        fields_(static_cast<int>(fields.size())),
        insertSql_(fmt::format("INSERT INTO {} ({}) VALUES ({}){}", quoteName(options.table.name), quoteNames(fields),
                               join(std::vector<std::string>(fields.size(), "?")),
                               conflictClause(fields, options.table.upsertBy))),
        hasWorked_(hasWorked) {}

  void connect(const std::string& ownSetup) override {
    if (insert_) return;
    sqlite3* opened = nullptr;
    const int result = ::sqlite3_open_v2(options_.database.c_str(), &opened,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    database_.reset(opened);
    check(result);
    constexpr int kPatienceMillis = 2000;
    ::sqlite3_busy_timeout(opened, kPatienceMillis);
    runScript("PRAGMA synchronous = FULL");
    if (!hasWorked_) runScript(options_.table.setup);
    hasWorked_ = true;
    Statement insert = prepare(insertSql_);
    runScript(ownSetup);
    insert_ = std::move(insert);
  }

  void disconnect() override {
    insert_.reset();
    database_.reset();
  }

  void begin() override { runScript("BEGIN IMMEDIATE"); }

  std::optional<std::string> run(const std::string& sql, const std::vector<Parameter>& parameters) override {
    const Statement statement = prepare(sql);
    int index = 0;
    for (const auto& [bytes, isBinary] : parameters)
      bind(statement.get(), ++index, {isBinary ? ValueType::Bytes : ValueType::String, bytes.size(), bytes.data()});
    if (check(::sqlite3_step(statement.get())) != SQLITE_ROW) return std::nullopt;
    const auto* bytes = static_cast<const char*>(::sqlite3_column_blob(statement.get(), 0));
    return std::string(bytes, bytes + ::sqlite3_column_bytes(statement.get(), 0));
  }

  void encode(std::string& chunk, const Tuple& tuple) override {
    for (std::size_t field = 0; field < tuple.size(); ++field) {
      const ValueView& value = tuple.views()[field];
      if (value.type == ValueType::Double && std::isnan(tuple.getDouble(field)))
        fail("field '{}' is NaN, which SQLite would store as null", tuple.fields()[field]);
      const bool isText = value.type == ValueType::Timestamp || value.type >= ValueType::List;
      std::string text;
      if (isText) appendText(text, value);
      detail::appendPacked(chunk, isText ? ValueView{ValueType::String, text.size(), text.data()} : value);
    }
  }

  void write(std::string_view chunk) override {
    const char* const end = chunk.data() + chunk.size();
    for (const char* from = chunk.data(); from != end; ::sqlite3_reset(insert_.get())) {
      for (int index = 1; index <= fields_; ++index) {
        ValueView value;
        from = detail::unpack(from, end, value);
        bind(insert_.get(), index, value);
      }
      check(::sqlite3_step(insert_.get()));
    }
  }

  std::string tableNamed(const std::string& name) const override { return quoteName(name); }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  int check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE) return result;
    const std::string message =
        fmt::format("SQLite file '{}': {}", options_.database, ::sqlite3_errmsg(database_.get()));
    if (result == SQLITE_BUSY || result == SQLITE_LOCKED || result == SQLITE_FULL || result == SQLITE_IOERR)
      throw Unavailable(message);
    throw FatalError(message);
  }

  void runScript(const std::string& sql) {
    check(::sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr));
  }

  Statement prepare(const std::string& sql) {
    sqlite3_stmt* statement = nullptr;
    check(::sqlite3_prepare_v2(database_.get(), sql.c_str(), -1, &statement, nullptr));
    return {statement, ::sqlite3_finalize};
  }

  void bind(sqlite3_stmt* statement, int index, const ValueView& value) const {
    switch (value.type) {
      case ValueType::Null:
        return void(check(::sqlite3_bind_null(statement, index)));
      case ValueType::Double:
        return void(check(::sqlite3_bind_double(statement, index, std::bit_cast<double>(value.word))));
      case ValueType::String:
        return void(check(::sqlite3_bind_text64(statement, index, value.data, value.word, SQLITE_STATIC, SQLITE_UTF8)));
      case ValueType::Bytes:
        return void(check(::sqlite3_bind_blob64(statement, index, value.data, value.word, SQLITE_STATIC)));
      default:
        check(::sqlite3_bind_int64(statement, index, static_cast<sqlite3_int64>(value.word)));
    }
  }

  const SqliteOutput::Options& options_;
  const int fields_;
  const std::string insertSql_;
  bool hasWorked_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, ::sqlite3_close};
  Statement insert_{nullptr, ::sqlite3_finalize};
};

}  // namespace

void SqliteOutput::Options::declare(OptionDeclarer& options) {
  options.require("database", database, "the SQLite file");
  table.declare(options);
}

void SqliteOutput::resolveOptions() { options_.database = fs::absolute(options_.database); }

std::unique_ptr<Database> SqliteOutput::makeDatabase(const std::vector<std::string>& fields, bool isSetUp) {
  return std::make_unique<Sqlite>(options_, fields, isSetUp);
}

}  // namespace millrace
