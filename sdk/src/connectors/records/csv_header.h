#pragma once

#include <millrace/record_options.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/records/csv_row.h"

namespace millrace {

/// What the first rows of a table say about the rest.
struct CsvHeader {
  CsvDialect dialect;
  /// As they are written, without the empty ones at the end. None if the table has no rows at all.
  std::vector<std::string> names;
  /// The header's row, and the bytes up to the end of it.
  std::string text;
  std::size_t size = 0;
  /// The rows above it that are not empty.
  std::size_t titleRows = 0;
  /// A space follows every delimiter.
  bool isPadded = false;
};

/// Tells the user that the title rows of `source` are passed over.
std::string describeTitle(const CsvHeader& header, const std::string& source);

/// For a table whose columns are those of the options.
CsvHeader headerless(const ReadOptions& options);

/// Finds the delimiter and the header in the start of a table. Returns none if it takes more than `sample`, which it
/// never does if that `isAll`. Throws if they are ambiguous.
std::optional<CsvHeader> findHeader(std::string_view sample, bool isAll, const ReadOptions& options);

}  // namespace millrace
