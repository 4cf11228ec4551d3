#include "connectors/records/csv_row.h"

#include <millrace/detail/packing.h>

#include <algorithm>
#include <bit>

#include "connectors/records/problems.h"

namespace millrace {
namespace {

/// The first delimiter or line end, looked for in eight bytes at once.
[[gnu::always_inline]] inline const char* findStop(const char* from, const char* end, char delimiter) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  for (; end - from >= 8; from += 8) {
    const auto word = detail::load<std::uint64_t>(from);
    const auto matches = [word](char c) {
      const std::uint64_t difference = word ^ (kOnes * static_cast<unsigned char>(c));
      return (difference - kOnes) & ~difference;
    };
    const std::uint64_t found = (matches(delimiter) | matches('\n') | matches('\r')) & (kOnes << 7);
    if (found != 0) return from + std::countr_zero(found) / 8;
  }
  while (from != end && *from != delimiter && *from != '\n' && *from != '\r') ++from;
  return from;
}

}  // namespace

void CsvRow::Cell::appendTo(std::string& to) const {
  for (std::size_t at = 0; at < text.size(); at += hasQuotes && text[at] == '"' ? 2 : 1) to += text[at];
}

const char* CsvRow::scanQuoted(const char* from, const char* end, Cell& cell) {
  cell = {{from, end}, true, false};
  for (const char* at = from;; at += 2) {
    at = static_cast<const char*>(std::memchr(at, '"', static_cast<std::size_t>(end - at)));
    if (at == nullptr) return nullptr;
    if (at + 1 == end || at[1] != '"') {
      cell.text = {from, at};
      return at + 1;
    }
    cell.hasQuotes = true;
  }
}

std::size_t CsvRow::scan(std::string_view text, CsvDialect dialect, bool isAll) {
  cells_.clear();
  problem_ = nullptr;
  const char* const end = text.data() + text.size();
  const char* at = text.data();
  while (true) {
    if (cells_.size() == kMostCells) [[unlikely]] {
      cells_.pop_back();
      problem_ = "it has more fields than the limit of 16384";
    }
    Cell& cell = cells_.emplace_back();
    const char* first = at;
    while (first != end && *first == ' ' && dialect.delimiter != ' ') ++first;
    if (first == end || *first != '"' || !dialect.quotes) {
      const char* const stop = findStop(first, end, dialect.delimiter);
      cell.text = {std::exchange(at, stop), stop};
    } else if (const char* const after = scanQuoted(first + 1, end, cell)) {
      at = findStop(after, end, dialect.delimiter);
      if (at != after && !trimmed({after, at}).empty())
        problem_ = "text follows a closing quote; if quotes mean nothing here, turn the option 'quotes' off";
    } else {
      at = end;
      problem_ = "a quote is never closed";
    }
    if (at == end || *at != dialect.delimiter) break;
    ++at;
  }
  text_ = {text.data(), at};
  if (at == end) return isAll ? text.size() : 0;
  return text_.size() + (*at == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1);
}

bool CsvRow::isEmptyFrom(std::size_t cell) const {
  // Two quotes alone are how one empty value is written.
  if (cell == 0 && cells_.size() == 1 && cells_.front().isQuoted) return false;
  for (; cell < cells_.size(); ++cell) {
    if (!trimmed(cells_[cell].text).empty()) return false;
  }
  return true;
}

}  // namespace millrace
