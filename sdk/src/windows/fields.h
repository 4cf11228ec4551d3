#pragma once

#include <millrace/tuple.h>

#include <algorithm>
#include <string>
#include <vector>

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

/// The message goes on from "unit 'name' ".
inline std::size_t findField(const std::vector<std::string>& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name);
  if (found == fields.end())
    fail("needs the field '{}', but its tuples have {}{}", name, join(fields), suggestion(name, fields));
  return static_cast<std::size_t>(found - fields.begin());
}

inline std::size_t findTimeField(const std::vector<std::string>& fields, const std::string& name) {
  if (name == "window_start" && std::ranges::count(fields, "window_time") > 0)
    fail("cannot go by 'window_start', which the watermark has passed when a window's result comes; use 'window_time'");
  return findField(fields, name);
}

inline std::vector<std::uint32_t> findFields(const std::vector<std::string>& fields,
                                             const std::vector<std::string>& names) {
  std::vector<std::uint32_t> indexes(names.size());
  std::ranges::transform(names, indexes.begin(), [&](const std::string& name) { return findField(fields, name); });
  return indexes;
}

/// No time or span is further from 0, which is some 36,000 years, so that their sums cannot overflow.
inline constexpr std::int64_t kFurthestTime = std::int64_t{1} << 60;

inline bool isUsableTime(std::int64_t micros) { return micros > -kFurthestTime && micros < kFurthestTime; }

inline std::int64_t timeOf(const Tuple& tuple, std::size_t field) {
  const std::int64_t micros = tuple.getTimestamp(field).time_since_epoch().count();
  if (!isUsableTime(micros)) fail("the time in field '{}' is more than 36,000 years from 1970", tuple.fields()[field]);
  return micros;
}

/// The greatest `offset + n * step` that is not above `time`.
inline std::int64_t floorTo(std::int64_t time, std::int64_t step, std::int64_t offset = 0) {
  const std::int64_t rest = (time - offset) % step;
  return time - (rest < 0 ? rest + step : rest);
}

}  // namespace millrace
