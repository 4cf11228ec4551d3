#include "connectors/records/csv_header.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"

namespace millrace {
namespace {

constexpr std::size_t kSampleRows = 100;

struct Row : CsvRow {
  std::size_t line = 0;
  /// The bytes up to its end.
  std::size_t end = 0;
  bool isBeforeEmptyRow = false;
  /// The cells that are not empty, and the place of the last one.
  std::size_t filled = 0;
  std::size_t reach = 0;

  std::size_t width() const { return problem() != nullptr ? 0 : cells().size(); }
};

/// The sample as it reads with one delimiter.
struct Table {
  CsvDialect dialect;
  /// Without the empty ones.
  std::vector<Row> rows;
  /// The most common number of cells above one, and the rows that have it.
  std::size_t width = 0;
  std::size_t regularRows = 0;
};

Table readTable(std::string_view sample, std::size_t from, bool isAll, CsvDialect dialect, std::size_t firstLine) {
  Table table{dialect};
  const char lineEnd = sample.find('\n') == std::string_view::npos ? '\r' : '\n';
  std::map<std::size_t, std::size_t> rowsOfWidth;
  for (std::size_t line = from == 0 ? 1 : 2; from < sample.size() && table.rows.size() < kSampleRows;) {
    Row row;
    const std::size_t size = row.scan(sample.substr(from), dialect, isAll);
    if (size == 0) break;
    row.line =
        std::exchange(line, line + static_cast<std::size_t>(std::ranges::count(sample.substr(from, size), lineEnd)));
    row.end = from += size;
    for (std::size_t cell = 0; cell < row.cells().size(); ++cell) {
      if (trimmed(row.cells()[cell].text).empty()) continue;
      ++row.filled;
      row.reach = cell + 1;
    }
    if (row.filled == 0 && !table.rows.empty()) table.rows.back().isBeforeEmptyRow = true;
    if (row.filled == 0 || row.line < firstLine) continue;
    const std::size_t count = row.width() > 1 ? ++rowsOfWidth[row.width()] : 0;
    if (std::pair(count, row.width()) > std::pair(table.regularRows, table.width)) {
      table.width = row.width();
      table.regularRows = count;
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::vector<std::string> namesIn(const Row& row) {
  std::vector<std::string> names(row.reach);
  for (std::size_t cell = 0; cell < row.reach; ++cell) row.cells()[cell].appendTo(names[cell]);
  return names;
}

CsvHeader headerAt(const Table& table, std::size_t index) {
  const Row& row = table.rows[index];
  if (row.problem() != nullptr) fail("line {}: in the header, {}", row.line, row.problem());
  const auto isPadded = [](const CsvRow::Cell& cell) { return cell.isQuoted || cell.text.starts_with(' '); };
  const bool hasPadding = std::ranges::all_of(row.cells().begin() + 1, row.cells().end(), isPadded) &&
                          !std::ranges::all_of(row.cells().begin() + 1, row.cells().end(), &CsvRow::Cell::isQuoted);
  return {table.dialect, namesIn(row), std::string(row.text()), row.end, index, hasPadding};
}

/// The first row that has all the columns. One name alone may be a title, so it yields to a wider row with it.
std::optional<CsvHeader> findByNames(const std::vector<Table>& tables, const ReadOptions& options) {
  std::set<std::string> wanted;
  for (const std::string& column : options.columns) wanted.insert(looseName(column));
  std::optional<CsvHeader> alone;
  for (const Table& table : tables) {
    const std::size_t candidates = options.headerLine > 0 ? 1 : table.rows.size();
    for (std::size_t index = 0; index < candidates; ++index) {
      const Row& row = table.rows[index];
      if (row.width() < wanted.size()) continue;
      std::set<std::string> names;
      for (const std::string& name : namesIn(row)) names.insert(looseName(name));
      if (!std::ranges::includes(names, wanted)) continue;
      if (row.width() > 1) return headerAt(table, index);
      if (!alone) alone = headerAt(table, index);
    }
  }
  return alone;
}

[[noreturn]] void failTitleOrHeader(const Row& row, const Row& next) {
  fail("the header could be line {} or line {}; set the option 'header-line', or name the 'columns'", row.line,
       next.line);
}

bool hasNumber(const Row& row) {
  return std::ranges::any_of(row.cells(), [](const CsvRow::Cell& cell) {
    const std::string_view text = trimmed(cell.text);
    return text.find_first_of("0123456789") != std::string_view::npos &&
           text.find_first_not_of("0123456789+-.,/: ") == std::string_view::npos;
  });
}

/// Whether the rows above `index` look like titles and details of an export, and that one like a header.
bool hasTitles(const Table& table, std::size_t index) {
  const Row& header = table.rows[index];
  // A column of its own with commas in it, such as `name` above `Smith, John`, looks much the same.
  const bool isSetApart = table.rows[index - 1].isBeforeEmptyRow;
  const bool mayBeValues = header.width() == 2 && (header.cells()[1].text.starts_with(' ') && !isSetApart);
  const auto isShort = [&](const Row& row) {
    return row.filled == 1 || (row.filled < header.filled && (isSetApart || 2 * row.filled <= header.filled));
  };
  return !hasNumber(header) && !mayBeValues && std::ranges::all_of(std::span(table.rows).first(index), isShort);
}

/// The first row that names the last column in use. Rows are passed over only if they look like titles.
CsvHeader findByShape(const Table& table) {
  std::size_t used = 0;
  for (const Row& row : table.rows) used = std::max(used, row.width() == table.width ? row.reach : 0);
  const auto index = static_cast<std::size_t>(
      std::ranges::find_if(table.rows, [&](const Row& row) { return row.reach >= used; }) - table.rows.begin());
  const Row& first = table.rows.front();
  if (index > 0 && hasTitles(table, index)) return headerAt(table, index);
  // The first is as good a header, and the wider row further down is the one at fault.
  if (index > 1 && first.filled > 1 && table.rows[1].width() == first.width()) return headerAt(table, 0);
  if (index > 0) failTitleOrHeader(first, table.rows[index]);
  // As wide as the table, but set apart from a row that could be the header too.
  if (first.isBeforeEmptyRow && table.rows.size() > 2 && !table.rows[1].isBeforeEmptyRow && !hasNumber(table.rows[1]) &&
      (hasNumber(first) || hasNumber(table.rows[2]))) {
    failTitleOrHeader(first, table.rows[1]);
  }
  return headerAt(table, 0);
}

CsvHeader findWithoutNames(const std::vector<Table>& tables, const ReadOptions& options) {
  const Table& best = tables.front();
  const bool isTable =
      best.regularRows * 2 >= best.rows.size() ||
      (best.regularRows > 1 && best.rows.back().width() == best.width && best.rows.front().width() > 1);
  if (isTable && tables.size() > 1 && tables[1].regularRows == best.regularRows && tables[1].width == best.width) {
    fail("both '{}' and '{}' could be the delimiter; set the option 'delimiter'",
         printable({&best.dialect.delimiter, 1}), printable({&tables[1].dialect.delimiter, 1}));
  }
  if (options.headerLine > 0) return headerAt(best, 0);
  if (isTable) return findByShape(best);
  if (best.rows.size() > 2 && best.rows.front().isBeforeEmptyRow) failTitleOrHeader(best.rows[0], best.rows[1]);
  return headerAt(best, 0);
}

}  // namespace

std::string describeTitle(const CsvHeader& header, const std::string& source) {
  return fmt::format("'{}': passing over {} above the header '{}'", source, counted(header.titleRows, "row"),
                     excerpt(header.text));
}

CsvHeader headerless(const ReadOptions& options) {
  return {{delimiterOf(options).value_or(options.format == Format::Tsv ? '\t' : ','), options.quotes}, options.columns};
}

std::optional<CsvHeader> findHeader(std::string_view sample, bool isAll, const ReadOptions& options) {
  std::string delimiters = options.format == Format::Tsv ? "\t,;|" : ",;\t|";
  // Excel's way to name it.
  const bool isNamed = sample.starts_with("sep=") && sample.find_first_of("\r\n") == 5;
  if (isNamed) delimiters = {sample[4]};
  if (const std::optional<char> given = delimiterOf(options)) delimiters = {*given};
  const std::size_t from = !isNamed ? 0 : sample.substr(5, 2) == "\r\n" ? 7 : 6;

  std::vector<Table> tables;
  for (const char delimiter : delimiters)
    tables.push_back(
        readTable(sample, from, isAll, {delimiter, options.quotes}, static_cast<std::size_t>(options.headerLine)));
  std::ranges::stable_sort(tables, std::greater(), [](const Table& table) {
    return std::pair(table.regularRows, table.regularRows > 0 ? table.width : 0);
  });
  if (std::ranges::any_of(tables, [](const Table& table) { return table.rows.empty(); })) {
    if (!isAll) return std::nullopt;
    if (options.headerLine > 1 && !sample.empty())
      fail("it ends before line {}, the option 'header-line'", options.headerLine);
    return CsvHeader{.size = sample.size()};
  }
  if (std::optional<CsvHeader> header = options.columns.empty() ? std::nullopt : findByNames(tables, options))
    return header;
  // The first rows of a stream may be titles, with the header yet to come.
  if (!isAll && (tables.front().regularRows < 3 && tables.front().rows.size() < kSampleRows)) return std::nullopt;
  return findWithoutNames(tables, options);
}

}  // namespace millrace
