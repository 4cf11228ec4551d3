#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace millrace {

/// The master's SQLite file, in the current format. A commit is on the disk when it returns.
class Database {
 public:
  static constexpr std::int64_t kFormat = 2;

  using Parameter = std::variant<std::int64_t, std::string_view>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    bool isNull(int column) const;
    std::int64_t integer(int column) const;
    std::string_view bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(fs::path file);

  /// `sql` must be a literal. `visit` returns false to stop.
  void query(const char* sql, std::initializer_list<Parameter> parameters,
             const std::function<bool(const Row&)>& visit);
  void execute(const char* sql, std::initializer_list<Parameter> parameters = {});
  /// The first column of the first row, or 0.
  std::int64_t integer(const char* sql, std::initializer_list<Parameter> parameters = {});

  /// Commits all that `work` does, or nothing if it throws.
  void transact(const std::function<void()>& work);

 private:
  void check(bool succeeded) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace millrace
