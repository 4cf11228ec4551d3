#pragma once

#include <millrace/record_options.h>
#include <millrace/value.h>

#include <optional>
#include <string_view>

namespace millrace {

struct SpelledTime {
  /// What the clock showed.
  Timestamp local;
  /// How far it was ahead of UTC, if the text says.
  std::optional<std::chrono::minutes> offset;
};

/// Reads a date with an optional time and zone. Throws if the order of its numbers is not given and cannot be told.
std::optional<SpelledTime> readSpelledTime(std::string_view text, ReadOptions::DateOrder order);

}  // namespace millrace
