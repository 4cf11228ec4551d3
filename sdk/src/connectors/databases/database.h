#pragma once

#include <millrace/database_output.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// One connection, for writing some fields to one table. Anything that may pass throws `Unavailable`.
class Database {
 public:
  struct Parameter {
    std::string_view bytes;
    bool isBinary = false;
  };

  virtual ~Database() = default;

  /// Does nothing if it is connected. Runs the table's setup and `ownSetup`, and checks that rows can be written.
  virtual void connect(const std::string& ownSetup) = 0;
  /// Rolls back what is under way.
  virtual void disconnect() = 0;
  virtual void begin() = 0;

  /// Runs a statement that takes `$1`, `$2` and so on in that order, and returns the first value that it gives.
  virtual std::optional<std::string> run(const std::string& sql, const std::vector<Parameter>& parameters) = 0;

  /// Appends a row to a chunk. Throws for a value that the database cannot hold, and may have appended part of it.
  virtual void encode(std::string& chunk, const Tuple& tuple) = 0;
  /// Writes a chunk's rows to the table, in order.
  virtual void write(std::string_view chunk) = 0;

  /// The name of a table beside the user's, quoted.
  virtual std::string tableNamed(const std::string& name) const = 0;
};

/// As standard SQL quotes it, which holds for any text in UTF-8.
std::string quoteName(const std::string& name);
std::string quoteNames(const std::vector<std::string>& names);

/// What follows an INSERT: ` ON CONFLICT ...`, or nothing if there are no keys.
std::string conflictClause(const std::vector<std::string>& fields, const std::vector<std::string>& keys);

}  // namespace millrace
