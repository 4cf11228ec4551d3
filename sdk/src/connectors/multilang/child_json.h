#pragma once

#include <millrace/value.h>

#include <optional>
#include <string>
#include <string_view>

namespace millrace {

/// Reads JSON as children write it, which the JSON libraries refuse: with `NaN` and `Infinity`, and with `\udcXX` for a
/// byte that is not UTF-8, so that any string comes back as it was sent. Returns nothing unless `text` is one value.
/// Throws for a value that a tuple cannot hold.
std::optional<Value> readChildJson(std::string_view text);

std::string jsonOf(const Value& value);

}  // namespace millrace
