#pragma once

#include <millrace/detail/keyed_table.h>
#include <millrace/detail/route.h>

#include <array>
#include <cstdint>
#include <span>
#include <string>

namespace millrace::detail {

using KeyFields = std::span<const std::uint32_t>;

/// Whether the key is one value whose packed bytes are canonical as they stand.
inline bool isPlainKey(std::span<const ValueView> values, KeyFields keys) {
  return keys.size() == 1 && isCanonical(values[keys[0]].type);
}

/// Appends the key's packed values, in a form that is equal for equal keys.
void appendCanonicalKey(std::string& to, std::span<const ValueView> values, KeyFields keys);

/// The same in every process and every version, since stored state is grouped by it.
std::uint32_t hashKey(std::span<const ValueView> values, KeyFields keys, std::string& scratch);

/// The canonical key of `size` bytes that ends at `end`. It reads the 16 bytes before `end` and masks them, since a
/// branch on the size would often be mispredicted.
[[gnu::always_inline]] inline CurrentKey keyEndingAt(const char* end, std::size_t size, std::uint32_t hash) {
  static constexpr std::array<std::uint64_t, 4> kMasks{0, 0, UINT64_MAX, UINT64_MAX};
  const char* const mask = reinterpret_cast<const char*>(kMasks.data()) + (size <= CurrentKey::kInlineBytes ? size : 0);
  return {load<std::uint64_t>(end - 16) & load<std::uint64_t>(mask),
          load<std::uint64_t>(end - 8) & load<std::uint64_t>(mask + 8),
          hash,
          {end - size, size}};
}

/// A canonical key that was stored, with its hash. Throws if it is not packed values.
CurrentKey storedKey(std::string_view bytes);

}  // namespace millrace::detail
