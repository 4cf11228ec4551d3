#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

struct CsvDialect {
  char delimiter = ',';
  bool quotes = true;
};

/// Finds the cells of one row, in place. A row ends at a line feed or carriage return outside quotes, and a quote
/// counts only at the start of a cell.
class CsvRow {
 public:
  /// As many columns as a spreadsheet has.
  static constexpr std::size_t kMostCells = 16384;

  struct Cell {
    std::string_view text;
    bool isQuoted = false;
    /// `text` still has its quotes doubled.
    bool hasQuotes = false;

    void appendTo(std::string& to) const;
  };

  /// Returns the size of the first row with its line end, or 0 if `text` is not `isAll` and ends within it.
  std::size_t scan(std::string_view text, CsvDialect dialect, bool isAll);

  const std::vector<Cell>& cells() const { return cells_; }
  /// Without the line end.
  std::string_view text() const { return text_; }
  /// Null if the row is well formed.
  const char* problem() const { return problem_; }

  /// Whether it holds nothing but delimiters and spaces, from that cell on.
  bool isEmptyFrom(std::size_t cell) const;

 private:
  /// Returns what follows the closing quote, or null if there is none yet.
  static const char* scanQuoted(const char* from, const char* end, Cell& cell);

  std::vector<Cell> cells_;
  std::string_view text_;
  const char* problem_ = nullptr;
};

}  // namespace millrace
