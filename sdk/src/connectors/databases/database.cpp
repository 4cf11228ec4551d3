#include "connectors/databases/database.h"

#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "connectors/records/utf8.h"

namespace millrace {

void TableOptions::declare(OptionDeclarer& options) {
  options.require("table", name, "the table, which has a column for each field");
  options.add("upsert-by", upsertBy, "replace the row that has the same values in these fields");
  options.add("setup", setup, "SQL to run first, such as CREATE TABLE IF NOT EXISTS");
}

std::string quoteName(const std::string& name) {
  if (name.find('\0') != std::string::npos || !isUtf8(name))
    failFatally("'{}' cannot be a name in SQL", printable(name));
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string quoteNames(const std::vector<std::string>& names) {
  std::vector<std::string> quoted(names.size());
  std::ranges::transform(names, quoted.begin(), quoteName);
  return join(quoted);
}

std::string conflictClause(const std::vector<std::string>& fields, const std::vector<std::string>& keys) {
  if (keys.empty()) return {};
  std::vector<std::string> changes;
  for (const std::string& field : fields) {
    if (std::ranges::count(keys, field) == 0) changes.push_back(fmt::format("{0} = excluded.{0}", quoteName(field)));
  }
  return fmt::format(" ON CONFLICT ({}) DO {}", quoteNames(keys),
                     changes.empty() ? "NOTHING" : "UPDATE SET " + join(changes));
}

}  // namespace millrace
