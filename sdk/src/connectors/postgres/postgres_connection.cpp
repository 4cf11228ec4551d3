#include "connectors/postgres/postgres_connection.h"

#include <millrace/outage.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

/// libpq's messages span lines.
std::string oneLine(const char* message) {
  std::istringstream text(message);
  return join(std::vector<std::string>(std::istream_iterator<std::string>(text), {}), " ");
}

/// Lost connections, deadlocks, a lack of resources, a server that is stopping, locks, and a standby after a failover.
bool mayPass(std::string_view state) {
  return std::ranges::any_of(std::array{"08", "40", "53", "57P", "58", "55P03", "25006", "25P03"},
                             [&](std::string_view prefix) { return state.starts_with(prefix); });
}

}  // namespace

void checkConnectionString(const std::string& connection) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(
      ::PQconninfoParse(connection.c_str(), nullptr), ::PQconninfoFree);
  bool isValid = parsed != nullptr;
  // In a URI, an @ or a / in a password that is not escaped puts the rest of it where errors would show it.
  for (const PQconninfoOption* option = parsed.get(); isValid && option->keyword != nullptr; ++option) {
    const std::string_view key = option->keyword;
    const std::string_view value = option->val != nullptr ? option->val : "";
    if (key == "port") isValid = value.find_first_not_of("0123456789,") == std::string_view::npos;
    if ((key == "host" || key == "dbname") && connection.find("://") != std::string::npos)
      isValid = value.find('@', 1) == std::string_view::npos;
  }
  if (!isValid) {
    fail(
        "the option 'connection' is neither 'host=... dbname=...' nor 'postgresql://...' with its password "
        "percent-encoded; it is not shown, since it may hold one");
  }
}

PostgresConnection::PostgresConnection(const std::string& connection, bool hasWorked) {
  // The user's string, which `dbname` expands to, overrides what is before it.
  const std::array<const char*, 7> keys{"connect_timeout",
                                        "tcp_user_timeout",
                                        "keepalives_idle",
                                        "fallback_application_name",
                                        "dbname",
                                        "client_encoding",
                                        nullptr};
  const std::array<const char*, 7> values{"5", "30000", "15", "millrace", connection.c_str(), "UTF8", nullptr};
  const auto connects = [&] {
    connection_.reset(::PQconnectdbParams(keys.data(), values.data(), 1));
    return ::PQstatus(connection_.get()) == CONNECTION_OK;
  };
  // A server that answers, and then refuses again, means it.
  const bool isUp = connects() || ::PQpingParams(keys.data(), values.data(), 1) == PQPING_OK;
  if (::PQstatus(connection_.get()) != CONNECTION_OK && !(isUp && connects())) {
    const std::string reason = oneLine(::PQerrorMessage(connection_.get()));
    const bool isFull =
        reason.find("too many") != std::string::npos || reason.find("slots are reserved") != std::string::npos;
    if (isUp && !hasWorked && !isFull) failFatally("PostgreSQL refuses the connection: {}", reason);
    throw Unavailable("cannot reach PostgreSQL: " + reason);
  }
  ::PQsetNoticeProcessor(connection_.get(), [](void* /*unused*/, const char* /*notice*/) {}, nullptr);
  // What is staged must be durable, a worker that has frozen must not keep its locks, and waiting for one must show.
  runScript(
      "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';"
      "SET idle_in_transaction_session_timeout = '60s'; SET default_transaction_isolation = 'read committed';"
      "SELECT set_config('lock_timeout', '5s', false) WHERE current_setting('lock_timeout') = '0'");
}

std::string PostgresConnection::where() const {
  return fmt::format("PostgreSQL at {}:{}", ::PQhost(connection_.get()), ::PQport(connection_.get()));
}

PostgresConnection::Result PostgresConnection::check(PGresult* raw) const {
  Result result(raw, ::PQclear);
  const ExecStatusType status = ::PQresultStatus(raw);
  if (status != PGRES_FATAL_ERROR && status != PGRES_BAD_RESPONSE) return result;
  const char* const state = ::PQresultErrorField(raw, PG_DIAG_SQLSTATE);
  const std::string message = fmt::format("{}: {}", where(), oneLine(::PQerrorMessage(connection_.get())));
  if (state == nullptr || mayPass(state) || ::PQstatus(connection_.get()) != CONNECTION_OK) throw Unavailable(message);
  const std::string_view code = state;
  throw FatalError(message + (code == "42P01" ? " (a schema goes in the option 'schema')"
                              : code == "22P02"
                                  ? " (text stays text, even if empty; where it comes from a file, declare its type)"
                                  : ""));
}

void PostgresConnection::runScript(const std::string& sql) { check(::PQexec(connection_.get(), sql.c_str())); }

std::optional<std::string> PostgresConnection::run(const std::string& sql,
                                                   const std::vector<Database::Parameter>& parameters) {
  std::vector<std::string> texts(parameters.size());
  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
  for (const auto& [bytes, isBinary] : parameters) {
    values.push_back(isBinary ? bytes.data() : (texts[sizes.size()] = bytes).c_str());
    sizes.push_back(static_cast<int>(bytes.size()));
    formats.push_back(isBinary ? 1 : 0);
  }
  const Result result = check(::PQexecParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                                             values.data(), sizes.data(), formats.data(), 1));
  if (::PQntuples(result.get()) == 0) return std::nullopt;
  return std::string(::PQgetvalue(result.get(), 0, 0), static_cast<std::size_t>(::PQgetlength(result.get(), 0, 0)));
}

void PostgresConnection::copy(const std::string& sql, std::string_view rows) {
  constexpr std::size_t kMessageBytes = 128 << 10;
  runScript(sql);
  // A failure here shows in the result.
  for (std::size_t at = 0; at < rows.size(); at += kMessageBytes)
    ::PQputCopyData(connection_.get(), &rows[at], static_cast<int>(std::min(kMessageBytes, rows.size() - at)));
  if (::PQputCopyEnd(connection_.get(), nullptr) != 1) check(nullptr);
  check(::PQgetResult(connection_.get()));
  ::PQclear(::PQgetResult(connection_.get()));
}

}  // namespace millrace
