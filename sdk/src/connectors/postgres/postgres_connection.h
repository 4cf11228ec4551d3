#pragma once

#include <libpq-fe.h>

#include <memory>

#include "connectors/databases/database.h"

namespace millrace {

/// Throws unless libpq can parse `connection`. The message never shows it, since it may hold a password.
void checkConnectionString(const std::string& connection);

/// A libpq connection. What may pass throws `Unavailable`, and anything else `FatalError`.
class PostgresConnection {
 public:
  /// With `hasWorked`, a server that refuses it may be in the middle of a change.
  PostgresConnection(const std::string& connection, bool hasWorked);

  /// Any number of statements.
  void runScript(const std::string& sql);
  std::optional<std::string> run(const std::string& sql, const std::vector<Database::Parameter>& parameters);
  /// `sql` is a `COPY ... FROM STDIN`.
  void copy(const std::string& sql, std::string_view rows);

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  Result check(PGresult* raw) const;
  std::string where() const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, ::PQfinish};
};

}  // namespace millrace
