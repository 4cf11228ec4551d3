#pragma once

#include <millrace/option_declarer.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

// How the built-in inputs turn bytes into tuples, and the built-in outputs tuples into bytes.
namespace millrace {

/// The stream of an input that takes its malformed records, with the fields `source`, `line`, `record` and `reason`.
/// Unless something reads it, such a record fails the topology.
inline constexpr std::string_view kBadRecords = "bad";

/// `Auto` goes by the extension of an input file, and is otherwise `Lines`.
enum class Format { Auto, Lines, Csv, Tsv, JsonLines };

struct ReadOptions {
  enum class DecimalMark { Auto, Point, Comma };
  enum class DateOrder { Auto, DayFirst, MonthFirst, YearFirst };
  enum class EpochUnit { Auto, Seconds, Milliseconds, Microseconds, Nanoseconds, SpreadsheetDays };

  Format format = Format::Auto;
  /// The columns or keys to emit as fields. With none, CSV gives all those of its header, and JSON Lines the one field
  /// `record`, a map. Lines give the one field `line`.
  std::vector<std::string> columns{};
  /// By column: `string`, `int`, `double`, `number` (either), `bool` or `timestamp`. Other CSV values are strings.
  std::map<std::string, std::string> types{};
  /// A record is malformed if one of these columns is null or empty.
  std::vector<std::string> required{};

  /// For lines: a regular expression, whose named groups such as `(?P<name>\w+)` become the fields.
  std::string pattern{};

  /// One character, or `tab`. If empty, it is found from the first rows.
  std::string delimiter{};
  /// Without one, `columns` names the columns in their order.
  bool header = true;
  /// The line of the header, from 1. If 0, it is found.
  int headerLine = 0;
  bool quotes = true;
  /// Removes the spaces around values that are not quoted.
  bool trim = false;

  DecimalMark decimalMark = DecimalMark::Auto;
  DateOrder dateOrder = DateOrder::Auto;
  /// For times that are written as plain numbers.
  EpochUnit epochUnit = EpochUnit::Auto;
  /// For times that name no zone, such as `Europe/Paris`.
  std::string timeZone = "UTC";
  /// A pattern such as `%Y%m%d %H%M`, in place of the spellings that are known.
  std::string timeFormat{};

  /// Set by the input when it took `columns` from a header, so that no other may have more.
  bool hasAllColumns = false;

  void declare(OptionDeclarer& options);
};

struct WriteOptions {
  Format format = Format::Auto;
  /// For CSV and TSV: starts each file or connection with the names of the fields.
  bool header = true;
  /// For CSV and TSV: puts `'` before text that a spreadsheet would take for a formula.
  bool guardFormulas = true;

  void declare(OptionDeclarer& options);
};

}  // namespace millrace
