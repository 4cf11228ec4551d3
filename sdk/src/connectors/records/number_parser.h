#pragma once

#include <millrace/detail/arguments.h>
#include <millrace/record_options.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

/// Reads numbers as people spell them. Throws `Malformed` for what is none, and `Error` for what is ambiguous.
class NumberParser {
 public:
  explicit NumberParser(ReadOptions::DecimalMark mark);

  /// In a file with semicolons, 1.234 may well be a thousand.
  void doubtPoints() { doubtsPoints_ = true; }

  std::int64_t parseInt(std::string_view text);
  double parseDouble(std::string_view text);
  /// An integer if it is spelled as one that fits, and else a double.
  detail::ValueView parseNumber(std::string_view text);

 private:
  /// The number as C spells it.
  std::string normalize(std::string_view text, bool isInt);
  char findMark(std::string_view text, std::string_view digits, bool isInt);
  void noteMark(char mark, bool isAssumed, std::string_view text);

  /// 0 if it was not given.
  char mark_;
  bool doubtsPoints_ = false;
  /// A number whose point was taken for the decimal mark, and one that shows it to be the comma.
  std::string assumed_;
  std::string withComma_;
};

}  // namespace millrace
