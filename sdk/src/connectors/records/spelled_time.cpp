#include "connectors/records/spelled_time.h"

#include <strings.h>

#include <array>
#include <span>
#include <utility>

#include "connectors/records/problems.h"

namespace millrace {
namespace {

using namespace std::chrono;
using namespace std::string_view_literals;
using Order = ReadOptions::DateOrder;

constexpr std::array kMonths{"january"sv, "february"sv, "march"sv,     "april"sv,   "may"sv,      "june"sv,
                             "july"sv,    "august"sv,   "september"sv, "october"sv, "november"sv, "december"sv};
constexpr std::array kWeekdays{"monday"sv, "tuesday"sv,  "wednesday"sv, "thursday"sv,
                               "friday"sv, "saturday"sv, "sunday"sv};

class Cursor {
 public:
  struct Number {
    int value = 0;
    int digits = 0;
  };

  explicit Cursor(std::string_view text) : rest_(text) {}

  bool isAtEnd() const { return rest_.empty(); }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  bool isAtDigit(std::size_t ahead = 0) const { return peek(ahead) >= '0' && peek(ahead) <= '9'; }

  bool take(char c) {
    if (peek() != c) return false;
    rest_.remove_prefix(1);
    return true;
  }
  /// In any letter case.
  bool take(std::string_view word) {
    if (rest_.size() < word.size() || ::strncasecmp(rest_.data(), word.data(), word.size()) != 0) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  void skipSpaces() {
    while (take(' ') || (static_cast<unsigned char>(peek()) > 0x7f && (take("\u00a0") || take("\u202f")))) continue;
  }
  void skipSeparators() {
    while (take('-') || take('/') || take('.') || take(',') || take(' ')) continue;
  }

  Number number(int mostDigits) {
    Number number;
    for (; number.digits < mostDigits && isAtDigit(); ++number.digits, rest_.remove_prefix(1))
      number.value = number.value * 10 + (peek() - '0');
    return number;
  }

  /// The place, from 1, of the name that is next with at least three of its letters, or 0.
  int name(std::span<const std::string_view> names) {
    std::size_t letters = 0;
    while ((peek(letters) | ' ') >= 'a' && (peek(letters) | ' ') <= 'z') ++letters;
    for (std::size_t i = 0; i < names.size() && letters >= 3; ++i) {
      if (letters <= names[i].size() && take(names[i].substr(0, letters))) return static_cast<int>(i) + 1;
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

struct Date {
  Cursor::Number year;
  int month = 0;
  int day = 0;
};

[[noreturn]] void failAmbiguous(std::string_view text) {
  fail("the date '{}' is ambiguous; set the option 'date-order' to dmy, mdy or ymd", excerpt(text));
}

void skipOrdinal(Cursor& in) { static_cast<void>(in.take("st") || in.take("nd") || in.take("rd") || in.take("th")); }

/// The year is left empty where it follows the time, as `date` prints it.
Date readDate(Cursor& in, DateOrders& orders, std::string_view text) {
  const Order order = orders.given;
  if (in.name(kWeekdays) != 0) in.skipSeparators();
  if (const int month = in.name(kMonths); month != 0) {
    in.skipSeparators();
    const int day = in.number(2).value;
    skipOrdinal(in);
    if (in.peek(3) == ':') return {{}, month, day};
    in.skipSeparators();
    return {in.number(4), month, day};
  }
  const Cursor::Number first = in.number(4);
  if (first.digits < 4) skipOrdinal(in);
  const bool isDotted = in.peek() == '.';
  in.skipSeparators();
  const int named = in.name(kMonths);
  const int second = named != 0 ? named : in.number(2).value;
  in.skipSeparators();
  const Cursor::Number third = in.number(first.digits == 4 ? 2 : 4);
  if (first.digits == 4 || (order == Order::YearFirst && third.digits <= 2)) return {first, second, third.value};
  if (first.digits == 0 || third.digits < 2) return {};
  if (named != 0 || order == Order::DayFirst) return {third, second, first.value};
  if (order == Order::MonthFirst) return {third, first.value, second};
  if (third.digits == 2 || (!isDotted && first.value <= 12 && second <= 12 && first.value != second))
    failAmbiguous(text);
  const Order shown = isDotted || first.value > 12 ? Order::DayFirst : Order::MonthFirst;
  const bool tells = !isDotted && (first.value > 12) != (second > 12);
  if (tells && std::exchange(orders.seen, shown) == (shown == Order::DayFirst ? Order::MonthFirst : Order::DayFirst))
    fail("the date '{}' has day and month the other way round than an earlier one; set the option 'date-order'",
         excerpt(text));
  return shown == Order::DayFirst ? Date{third, second, first.value} : Date{third, first.value, second};
}

std::optional<microseconds> readTimeOfDay(Cursor& in) {
  if (!in.take('T') && !in.take('t') && !in.take(':') && !in.take('_')) {
    in.take(',');
    in.skipSpaces();
    if (in.peek() == 'a') in.take("at ");
  }
  if (!in.isAtDigit()) return 0us;
  int hour = in.number(2).value;
  const auto nextPart = [&] { return in.take(':') || in.isAtDigit() ? in.number(2) : Cursor::Number{0, -1}; };
  const Cursor::Number minute = nextPart();
  const Cursor::Number second = nextPart();
  Cursor::Number fraction{0, 6};
  if (second.digits == 2 && (in.take('.') || in.take(','))) fraction = in.number(6);
  while (fraction.digits == 6 && in.number(9).digits > 0) continue;
  for (; fraction.digits < 6; ++fraction.digits) fraction.value *= 10;
  in.skipSpaces();
  const bool isAfternoon = (in.peek() | ' ') == 'p' && (in.take("pm") || in.take("p.m."));
  if (isAfternoon || ((in.peek() | ' ') == 'a' && (in.take("am") || in.take("a.m.")))) {
    if (hour > 12) return std::nullopt;
    hour = hour % 12 + (isAfternoon ? 12 : 0);
  }
  const microseconds time = hours(hour) + minutes(minute.value) + seconds(second.value) + microseconds(fraction.value);
  const bool isValid = (minute.digits == 2 || minute.digits < 0) && (second.digits == 2 || second.digits < 0) &&
                       minute.value < 60 && second.value <= 60 && (hour < 24 || time == 24h);
  return isValid ? std::optional(time) : std::nullopt;
}

/// Returns false for an offset that cannot be.
bool readZone(Cursor& in, std::optional<minutes>& offset) {
  in.skipSpaces();
  if (in.isAtEnd()) return true;
  if (in.take('Z') || in.take('z') || in.take("utc") || in.take("gmt")) offset = 0min;
  const bool isBehind = in.take('-');
  if (!isBehind && !in.take('+')) return true;
  const Cursor::Number hour = in.number(2);
  in.take(':');
  const Cursor::Number minute = in.number(2);
  offset = (hours(hour.value) + minutes(minute.value)) * (isBehind ? -1 : 1);
  return hour.digits > 0 && hour.value < 24 && minute.digits != 1 && minute.value < 60;
}

}  // namespace

std::optional<SpelledTime> readSpelledTime(std::string_view text, DateOrders& orders) {
  Cursor in(text);
  Date date = readDate(in, orders, text);
  const std::optional<microseconds> time = readTimeOfDay(in);
  SpelledTime result;
  if (!time || !readZone(in, result.offset)) return std::nullopt;
  if (date.year.digits == 0) {
    in.skipSpaces();
    date.year = in.number(4);
  }
  // As POSIX reads two digits.
  const int century = date.year.digits != 2 ? 0 : date.year.value < 69 ? 2000 : 1900;
  const year_month_day day = year(century + date.year.value) / date.month / date.day;
  if (!in.isAtEnd() || (date.year.digits != 2 && date.year.digits != 4) || date.month > 12 || date.day > 31 ||
      !day.ok())
    return std::nullopt;
  result.local = sys_days(day) + *time;
  return result;
}

}  // namespace millrace
