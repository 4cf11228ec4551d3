#include "connectors/records/time_parser.h"

#include <cctz/time_zone.h>

#include <array>
#include <charconv>

#include "connectors/records/problems.h"
#include "connectors/records/spelled_time.h"

namespace millrace {
namespace {

using namespace std::chrono;
using Unit = ReadOptions::EpochUnit;

/// The unit in which a number of so many digits falls between 1973 and 2286.
Unit likelyUnit(std::size_t digits) {
  if (digits < 9 || digits > 19 || digits % 3 == 2) return Unit::Auto;
  return std::array{Unit::Seconds, Unit::Milliseconds, Unit::Microseconds, Unit::Nanoseconds}[digits / 3 - 3];
}

bool isPlainNumber(std::string_view text) {
  int points = 0;
  for (const char c : text.substr(text.starts_with('-') ? 1 : 0)) {
    if (c == '.' ? ++points > 1 : c < '0' || c > '9') return false;
  }
  return true;
}

}  // namespace

TimeParser::TimeParser(const ReadOptions& options)
    : order_{options.dateOrder},
      unit_(options.epochUnit),
      pattern_(options.timeFormat),
      zone_(std::make_shared<cctz::time_zone>()),
      isUtc_(options.timeZone == "UTC") {
  if (!cctz::load_time_zone(options.timeZone, zone_.get()))
    fail("there is no time zone '{}' on this host; name one such as UTC or Europe/Paris", options.timeZone);
}

Timestamp TimeParser::fromNumber(std::string_view text) const {
  const std::size_t point = std::min(text.find('.'), text.size());
  std::int64_t whole = 0;
  if (std::from_chars(text.data(), text.data() + point, whole).ec != std::errc())
    failRecord("'{}' is not a time", excerpt(text));
  const Unit unit = unit_ != Unit::Auto || text.starts_with('-') ? unit_ : likelyUnit(point);
  if (unit == Unit::Auto)
    fail("the time '{}' is ambiguous; set the option 'epoch-unit' to s, ms, us, ns or spreadsheet", excerpt(text));
  if (unit == Unit::Nanoseconds) return Timestamp(floor<microseconds>(nanoseconds(whole)));
  const microseconds step = std::array<microseconds, 6>{0us, 1s, 1ms, 1us, 0us, 24h}[static_cast<std::size_t>(unit)];
  if (std::abs(static_cast<double>(whole)) * static_cast<double>(step.count()) > 0x1p62)
    failRecord("the time '{}' is out of range", excerpt(text));
  double fraction = 0;
  std::from_chars(text.data() + point, text.data() + text.size(), fraction);
  const microseconds count = whole * step + round<microseconds>((text.starts_with('-') ? -fraction : fraction) * step);
  if (unit != Unit::SpreadsheetDays) return Timestamp(count);
  // Spreadsheets show milliseconds at most, and the digits of a day's fraction hold little more.
  return fromLocal(sys_days(1899y / December / 30) + round<milliseconds>(count), text);
}

Timestamp TimeParser::fromLocal(Timestamp local, std::string_view text) const {
  if (isUtc_) return local;
  const sys_seconds whole = floor<seconds>(local);
  const auto found = zone_->lookup(cctz::civil_second() + whole.time_since_epoch().count());
  if (found.kind == found.SKIPPED) failRecord("the clocks in {} skipped '{}'", zone_->name(), excerpt(text));
  if (found.kind == found.REPEATED)
    failRecord("the clocks in {} showed '{}' twice, so it needs an offset", zone_->name(), excerpt(text));
  return found.pre + (local - whole);
}

Timestamp TimeParser::parse(std::string_view text) {
  if (!pattern_.empty()) {
    Timestamp time;
    if (!cctz::parse(pattern_, std::string(text), cctz::utc_time_zone(), &time))
      failRecord("'{}' is not a time in the format '{}'", excerpt(text), pattern_);
    // If the zone makes no difference, the text has an offset of its own.
    Timestamp elsewhere = time;
    if (!isUtc_) cctz::parse(pattern_, std::string(text), cctz::fixed_time_zone(1h), &elsewhere);
    return elsewhere == time ? time : fromLocal(time, text);
  }
  const bool isNumber = isPlainNumber(text);
  const bool mayBeDate = unit_ == Unit::Auto && text.size() >= 8 && text.size() <= 14 && text.size() % 2 == 0 &&
                         (text.starts_with("19") || text.starts_with("20"));
  const std::optional<SpelledTime> time = !isNumber || mayBeDate ? readSpelledTime(text, order_) : std::nullopt;
  if (time && isNumber && (text.size() == 10 || text.size() == 12))
    fail("the time '{}' could be a date or a count since 1970; set the option 'time-format' or 'epoch-unit'", text);
  if (time) return time->offset ? time->local - *time->offset : fromLocal(time->local, text);
  if (!isNumber)
    failRecord("'{}' is not a time in a known spelling; the option 'time-format' takes a pattern", excerpt(text));
  return fromNumber(text);
}

}  // namespace millrace
