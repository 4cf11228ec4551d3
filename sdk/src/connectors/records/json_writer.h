#pragma once

#include <millrace/detail/packing.h>

#include <span>
#include <string>
#include <vector>

namespace millrace {

/// What to do about a string that is not UTF-8, which JSON cannot hold: throw, or show byte XX as `\udcXX`.
enum class InvalidText { Refuse, Escape };

/// Bytes become hexadecimal text, times ISO 8601, and numbers that are not finite "NaN", "Infinity" or "-Infinity".
void appendJson(std::string& to, const detail::ValueView& value, InvalidText invalid);

/// An object with a key for each field. A map that is the only field, and is named `record`, is the object itself.
void appendJsonRecord(std::string& to, const std::vector<std::string>& fields,
                      std::span<const detail::ValueView> values, InvalidText invalid);

}  // namespace millrace
