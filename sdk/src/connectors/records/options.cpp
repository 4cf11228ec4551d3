#include "connectors/records/options.h"

#include <algorithm>
#include <array>
#include <codecvt>
#include <locale>

#include "base/fail.h"
#include "base/text.h"
#include "connectors/records/time_parser.h"

namespace millrace {
namespace {

void addFormat(OptionDeclarer& options, Format& format, std::string help) {
  options.add("format", format, {"auto", "lines", "csv", "tsv", "jsonl"}, std::move(help));
}

std::string lowerCase(std::string_view text) {
  static const std::locale kUnicode("C.UTF-8");
  const std::string bytes(text);
  // Bytes that are not UTF-8 convert to nothing, and are refused where the header is read.
  std::wstring_convert<std::codecvt_utf8<wchar_t>> convert("", L" ");
  std::wstring wide = convert.from_bytes(bytes);
  for (wchar_t& letter : wide) letter = letter == L'\u00a0' ? L' ' : std::tolower(letter, kUnicode);
  return convert.to_bytes(wide);
}

}  // namespace

void ReadOptions::declare(OptionDeclarer& options) {
  addFormat(options, format, "the format of the records; auto goes by a file's extension, and is otherwise lines");
  options.add("columns", columns, "the columns or keys to take; by default all");
  options.add("types", types, "by column: string, int, double, number, bool or timestamp");
  options.add("required", required, "the columns in which a null or an empty value makes the record malformed");
  options.add("pattern", pattern, "for lines: a regular expression whose named groups, (?P<name>...), are the fields");
  options.add("delimiter", delimiter, "one character, or tab; by default it is found");
  options.add("header", header, "look for a header; without one, the columns are taken in order");
  options.add("header-line", headerLine, "the line that holds the header; by default it is found");
  options.add("quotes", quotes, "treat double quotes as CSV does");
  options.add("trim", trim, "remove the spaces around values that are not quoted");
  options.add("decimal-mark", decimalMark, {"auto", "point", "comma"}, "whether 1.234 or 1,234 is a fraction");
  options.add("date-order", dateOrder, {"auto", "dmy", "mdy", "ymd"}, "how to read a date such as 01/02/2024");
  options.add("epoch-unit", epochUnit, {"auto", "s", "ms", "us", "ns", "spreadsheet"},
              "what a time that is a plain number counts");
  options.add("time-zone", timeZone, "the zone of times that name none");
  options.add("time-format", timeFormat, "a pattern such as %Y%m%d, in place of the spellings that are known");
  options.add("has-all-columns", hasAllColumns, "");
}

void WriteOptions::declare(OptionDeclarer& options) {
  addFormat(options, format, "the format to write; auto is lines");
  options.add("header", header, "start CSV and TSV with the names of the fields");
  options.add("guard-formulas", guardFormulas, "put ' before CSV text that a spreadsheet would take for a formula");
}

std::string tidyName(std::string_view name) {
  std::string tidy;
  bool isAfterSpace = false;
  for (const char c : lowerCase(name)) {
    const bool isSpace = c == ' ' || (c >= '\t' && c <= '\r');
    if (std::exchange(isAfterSpace, isSpace) && !isSpace && !tidy.empty()) tidy += '_';
    if (!isSpace) tidy += c;
  }
  return tidy;
}

std::string looseName(std::string_view name) {
  std::string loose = tidyName(name);
  std::erase_if(loose, [](char c) { return c == '_' || c == '-'; });
  return loose;
}

ValueType typeNamed(const std::string& name) {
  if (name == "number") return kAnyNumber;
  for (const ValueType type :
       {ValueType::String, ValueType::Int, ValueType::Double, ValueType::Bool, ValueType::Timestamp}) {
    if (toString(type) == name) return type;
  }
  fail("there is no type '{}'; choose one of string, int, double, number, bool, timestamp{}", name,
       suggestion(name, {"string", "int", "double", "number", "bool", "timestamp"}));
}

std::optional<ValueType> declaredType(const ReadOptions& options, std::string_view column) {
  std::optional<ValueType> found;
  for (const auto& [name, type] : options.types) {
    if (name == column) return typeNamed(type);
    if (looseName(name) == looseName(column)) found = typeNamed(type);
  }
  return found;
}

std::optional<char> delimiterOf(const ReadOptions& options) {
  const std::string& text = options.delimiter;
  if (text.empty()) return std::nullopt;
  if (text == "tab" || text == "\\t") return '\t';
  if (text.size() > 1 || text.find_first_of("\"\r\n") == 0)
    fail("the delimiter '{}' must be 'tab', or one ASCII character that is no quote or line end", text);
  return text.front();
}

void checkOptions(const ReadOptions& options) {
  delimiterOf(options);
  const TimeParser knowsZone(options);
  if (options.headerLine < 0) fail("the option 'header-line' counts from 1");
  if (!options.pattern.empty() && (options.format != Format::Lines || !options.columns.empty()))
    fail("the option 'pattern' is for lines, and its groups are the columns");
  const std::vector<std::string> columns = options.pattern.empty() ? options.columns : groupsOf(options.pattern);
  if (isPlainLines(options) && (!options.columns.empty() || !options.types.empty()))
    fail("lines have no columns or types; set the option 'format' to csv, tsv or jsonl");
  if (isTabular(options.format) && !options.header && options.columns.empty())
    fail("without a header, the option 'columns' must name the columns in their order");
  if (!options.required.empty() && !isTabular(options.format) && columns.empty())
    fail("the option 'required' needs the option 'columns'");
  for (const auto& [column, type] : options.types) {
    typeNamed(type);
    if (!columns.empty() && std::ranges::count(columns, looseName(column), looseName) == 0)
      fail("the option 'types' names '{}', but the columns are {}{}", column, join(columns),
           suggestion(column, columns));
  }
}

void resolveStreamOptions(ReadOptions& options) {
  if (options.format == Format::Auto) options.format = Format::Lines;
  checkOptions(options);
  if (isTabular(options.format) && options.columns.empty())
    fail("there is no header to read at submit, so the option 'columns' must name the columns");
}

std::vector<std::string> fieldsOf(const ReadOptions& options) {
  if (!options.columns.empty()) return options.columns;
  if (!options.pattern.empty()) return groupsOf(options.pattern);
  return {options.format == Format::JsonLines ? "record" : "line"};
}

void declareRecordStreams(FieldsDeclarer& declarer, const ReadOptions& options, const std::vector<std::string>& more) {
  std::vector<std::string> fields = fieldsOf(options);
  fields.insert(fields.end(), more.begin(), more.end());
  declarer.declare(std::move(fields));
  declarer.declareStream(std::string(kBadRecords), {"source", "line", "record", "reason"});
}

}  // namespace millrace
