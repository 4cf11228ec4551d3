#include "connectors/records/csv_decoder.h"

#include <millrace/detail/arguments.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "connectors/records/options.h"
#include "connectors/records/problems.h"
#include "connectors/records/utf8.h"

namespace millrace {
namespace {

constexpr const char* kNotUtf8 = "it is not UTF-8; save it as UTF-8, or set the option 'encoding'";

}  // namespace

CsvDecoder::CsvDecoder(const ReadOptions& options, CsvHeader header)
    : Decoder(options), header_(std::move(header)), trims_(options.trim) {
  if (header_.names.empty()) return;
  if (!isUtf8(header_.text)) fail("in the header, {}", kNotUtf8);
  if (header_.dialect.delimiter == ';') numbers_.doubtPoints();
  findColumns(options);
  for (Column& column : columns_) column.type = declaredType(options, column.field).value_or(ValueType::String);
  values_.resize(columns_.size());
  require(options.required, fields());
}

void CsvDecoder::findColumns(const ReadOptions& options) {
  std::vector<std::string> names;
  std::multimap<std::string, std::size_t> cells;
  for (const std::string& written : header_.names) {
    const std::string name = tidyName(written);
    names.push_back(name.empty() ? fmt::format("column_{}", names.size() + 1) : name);
    cells.emplace(looseName(names.back()), names.size() - 1);
  }
  for (const std::string& field : options.columns.empty() ? names : options.columns) {
    std::vector<std::size_t> found;
    for (auto [each, end] = cells.equal_range(looseName(field)); each != end; ++each) found.push_back(each->second);
    if (found.empty()) fail("there is no column '{}'; the header has {}", field, join(names));
    if (found.size() > 1) std::erase_if(found, [&](std::size_t cell) { return names[cell] != tidyName(field); });
    if (found.size() > 1 && !options.columns.empty())
      std::erase_if(found, [&](std::size_t cell) { return trimmed(header_.names[cell]) != field; });
    if (found.size() != 1) {
      fail("the header has the column '{}' twice; rename one, or name the others in the option 'columns'", field);
    }
    columns_.push_back({field, found.front()});
  }
  if (options.hasAllColumns && names.size() > columns_.size()) {
    fail("it has the columns {}, but the first file only {}; name those to read in the option 'columns'", join(names),
         join(options.columns));
  }
}

std::vector<std::string> CsvDecoder::fields() const {
  std::vector<std::string> fields(columns_.size());
  std::ranges::transform(columns_, fields.begin(), &Column::field);
  return fields;
}

bool CsvDecoder::decode(std::string_view record) {
  if (row_.scan(record, header_.dialect, true) < record.size()) failRecord("it holds more than one row");
  return decode(row_);
}

void CsvDecoder::check(const CsvRow& row) const {
  if (row.problem() != nullptr) failRecord("{}", row.problem());
  const std::size_t width = header_.names.size();
  if (row.cells().size() != width && (row.cells().size() < width || !row.isEmptyFrom(width)))
    failRecord("it has {}, where the table has {}", counted(row.cells().size(), "field"), width);
  if (width > 1 && withoutByteOrderMark(row.text()) == header_.text) failRecord("it repeats the header");
  if (!isUtf8(row.text())) failRecord("{}", kNotUtf8);
}

bool CsvDecoder::decode(const CsvRow& row) {
  if (row.problem() == nullptr && row.isEmptyFrom(0)) return false;
  check(row);
  unquoted_.clear();
  detail::ValueView* value = values_.data();
  for (const Column& column : columns_) {
    const CsvRow::Cell& cell = row.cells()[column.cell];
    std::string_view text = cell.text;
    if (cell.hasQuotes) [[unlikely]] {
      // With room for the whole row, so that earlier values stay where they are.
      unquoted_.reserve(row.text().size());
      const std::size_t start = unquoted_.size();
      cell.appendTo(unquoted_);
      text = std::string_view(unquoted_).substr(start);
    } else if ((trims_ || header_.isPadded) && !cell.isQuoted) [[unlikely]] {
      text = trims_ ? trimmed(text) : text.substr(column.cell > 0 && text.starts_with(' ') ? 1 : 0);
    }
    *value++ = column.type == ValueType::String ? detail::viewOf(text) : convert(text, column.type, column.field);
  }
  return true;
}

}  // namespace millrace
