#include "connectors/records/number_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "connectors/records/problems.h"

namespace millrace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";
constexpr std::array kCurrencies{"$"sv, "€"sv, "£"sv, "¥"sv, "₹"sv};
/// What else stands between thousands, each of which becomes a space.
constexpr std::array kGaps{"'"sv, "’"sv, "\u00a0"sv, "\u202f"sv, "\u2009"sv};

template <class Number>
std::optional<Number> parseAll(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Whether the one separator in `digits` could be either kind, as in 1,234.
bool couldBeThousands(std::string_view digits) {
  if (digits.starts_with('-')) digits.remove_prefix(1);
  if (digits.size() < 5 || digits.size() > 7 || digits.front() == '0') return false;
  const std::size_t separator = digits.size() - 4;
  return digits.find_first_not_of(kDigits) == separator && digits.find_last_not_of(kDigits) == separator &&
         (digits[separator] == '.' || digits[separator] == ',');
}

bool removePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text = trimmed(text.substr(prefix.size()));
  return true;
}

/// Removes sign and currency, and returns whether the number is negative.
bool removeDecorations(std::string_view& text) {
  const bool isBracketed = text.size() > 2 && text.starts_with('(') && text.ends_with(')');
  if (isBracketed) text = trimmed(text.substr(1, text.size() - 2));
  const auto removeSign = [&] {
    return !removePrefix(text, "+") && (removePrefix(text, "-") || removePrefix(text, "−"));
  };
  const bool isNegative = isBracketed || removeSign();
  for (const std::string_view currency : kCurrencies) {
    if (removePrefix(text, currency)) return isNegative || removeSign();
    if (text.ends_with(currency)) text = trimmed(text.substr(0, text.size() - currency.size()));
  }
  return isNegative;
}

/// Threes, or in India twos before the last three.
bool isGroupedByThousands(std::string_view whole) {
  const std::size_t first = whole.find_first_not_of(kDigits);
  if (first == std::string_view::npos) return true;
  const char separator = whole[first];
  if (first == 0 || first > 3 || whole.front() == '0' || "., "sv.find(separator) == std::string_view::npos)
    return false;
  for (std::size_t at = first; at < whole.size();) {
    const std::size_t next = std::min(whole.find_first_not_of(kDigits, at + 1), whole.size());
    if (whole[at] != separator || (next - at != 4 && (next - at != 3 || next == whole.size()))) return false;
    at = next;
  }
  return true;
}

}  // namespace

NumberParser::NumberParser(ReadOptions::DecimalMark mark) : mark_("\0.,"[static_cast<int>(mark)]) {}

void NumberParser::noteMark(char mark, bool isAssumed, std::string_view text) {
  if (isAssumed && assumed_.empty()) assumed_ = text;
  if (mark == ',' && withComma_.empty()) withComma_ = text;
  if (assumed_.empty() || withComma_.empty()) return;
  fail("'{}' is ambiguous beside '{}'; set the option 'decimal-mark' to point or comma", assumed_, excerpt(withComma_));
}

char NumberParser::findMark(std::string_view text, std::string_view digits, bool isInt) {
  const std::size_t last = digits.find_last_of(".,");
  if (mark_ != 0 || last == std::string_view::npos) return mark_ != 0 ? mark_ : '.';
  const bool isAmbiguous = couldBeThousands(digits);
  if (isAmbiguous && (digits[last] == ',' || doubtsPoints_ || isInt))
    fail("the number '{}' is ambiguous; set the option 'decimal-mark' to point or comma", text);
  const bool isRepeated = digits.find(digits[last]) != last;
  return (digits[last] == '.') != isRepeated ? '.' : ',';
}

std::string NumberParser::normalize(std::string_view text, bool isInt) {
  constexpr std::size_t kLongestNumber = 400;
  if (text.size() > kLongestNumber) return {};
  std::string spaced(text);
  for (const std::string_view gap : kGaps) {
    for (std::size_t at = spaced.find(gap); at != std::string::npos; at = spaced.find(gap, at))
      spaced.replace(at, gap.size(), " ");
  }
  std::string_view digits = trimmed(spaced);
  std::string plain = removeDecorations(digits) ? "-" : "";
  const char mark = findMark(text, digits, isInt);
  const std::size_t wholeEnd = std::min({digits.find(mark), digits.find_first_of("eE"), digits.size()});
  if (!isGroupedByThousands(digits.substr(0, wholeEnd))) return {};
  std::ranges::copy_if(digits.substr(0, wholeEnd), std::back_inserter(plain), [](char c) { return c >= '0'; });
  for (const char c : digits.substr(wholeEnd)) plain += c == mark ? '.' : c == '.' ? ',' : c;
  if (mark_ == 0 && parseAll<double>(plain)) noteMark(mark, couldBeThousands(digits), text);
  return plain;
}

std::int64_t NumberParser::parseInt(std::string_view text) {
  if (const auto number = parseAll<std::int64_t>(text)) return *number;
  const std::string plain = normalize(text, true);
  const std::size_t point = std::min(plain.find('.'), plain.size());
  if (plain.find_first_not_of('0', point + 1) == std::string::npos) {
    if (const auto number = parseAll<std::int64_t>(std::string_view(plain).substr(0, point))) return *number;
  }
  constexpr double kLargestExact = 0x1p53;
  const std::optional<double> number =
      plain.find_first_of("eE") != std::string::npos ? parseAll<double>(plain) : std::nullopt;
  if (!number || *number != std::trunc(*number) || std::abs(*number) > kLargestExact)
    failRecord("'{}' is not a whole number of 64 bits", excerpt(text));
  return static_cast<std::int64_t>(*number);
}

detail::ValueView NumberParser::parseNumber(std::string_view text) {
  if (const auto whole = parseAll<std::int64_t>(text)) return detail::viewOf(*whole);
  const double number = parseDouble(text);
  // Such as +5 or 1,000,000.
  const bool mayBeWhole = std::isfinite(number) && number == std::trunc(number);
  const auto whole = mayBeWhole ? parseAll<std::int64_t>(normalize(text, false)) : std::nullopt;
  return whole ? detail::viewOf(*whole) : detail::viewOf(number);
}

double NumberParser::parseDouble(std::string_view text) {
  std::optional<double> number = parseAll<double>(text);
  if (number && mark_ == 0 && couldBeThousands(text)) noteMark(findMark(text, text, false), true, text);
  if (number && (mark_ != ',' || text.find('.') == std::string_view::npos)) return *number;
  number = parseAll<double>(normalize(text, false));
  if (!number) failRecord("'{}' is not a number", excerpt(text));
  return *number;
}

}  // namespace millrace
