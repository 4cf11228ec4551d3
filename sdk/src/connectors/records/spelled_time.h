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

struct DateOrders {
  ReadOptions::DateOrder given;
  /// Without that, what the dates so far have shown.
  ReadOptions::DateOrder seen{};
};

/// Reads a date with an optional time and zone. Throws if the order of its numbers is not given and cannot be told.
std::optional<SpelledTime> readSpelledTime(std::string_view text, DateOrders& orders);

}  // namespace millrace
