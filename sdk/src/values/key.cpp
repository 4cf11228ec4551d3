#include "values/key.h"

#define XXH_INLINE_ALL
#include <millrace/limits.h>
#include <xxhash.h>

#include <cmath>
#include <limits>

#include "values/unpacking.h"

namespace millrace::detail {
namespace {

std::uint32_t shorten(XXH64_hash_t hash) { return static_cast<std::uint32_t>(hash >> 32); }

/// Apart, so that short keys do not pay for its registers.
[[gnu::noinline]] std::uint32_t hashLongBytes(const char* data, std::size_t size) {
  return shorten(XXH3_64bits(data, size));
}

/// Gives zero and NaN one form each, among the packed values from `from` to `end`.
void normalizeDoubles(char* from, const char* end, int depth) {
  if (depth > limits::kValueDepth) throwDamagedValues();
  while (from != end) {
    ValueView value;
    const char* next = unpack(from, end, value);
    char* payload = from + (value.data - from);
    if (value.type == ValueType::Double) {
      const auto number = std::bit_cast<double>(value.word);
      if (number == 0) store(payload, 0.0);
      if (std::isnan(number)) store(payload, std::numeric_limits<double>::quiet_NaN());
    } else if (value.type >= ValueType::List) {
      normalizeDoubles(payload, next, depth + 1);
    }
    from += next - from;
  }
}

}  // namespace

std::uint32_t hashWord(std::uint64_t word) noexcept { return shorten(XXH3_64bits(&word, sizeof word)); }

std::uint32_t hashBytes(const char* data, std::size_t size) noexcept {
  if (size > 16) return hashLongBytes(data, size);
  if (size < 4) return shorten(XXH3_64bits(data, size));
  // XXH3 branches on the size, which for words is a coin toss. Four loads that may overlap cover 4 to 16 bytes alike.
  const std::size_t step = (size >> 3) << 2;
  const auto pairAt = [&](std::size_t first, std::size_t second) {
    return load<std::uint32_t>(data + first) | std::uint64_t{load<std::uint32_t>(data + second)} << 32;
  };
  const std::array<std::uint64_t, 2> spread{pairAt(0, step), pairAt(size - 4 - step, size - 4)};
  return shorten(XXH3_64bits_withSeed(spread.data(), sizeof spread, size));
}

void appendCanonicalKey(std::string& to, std::span<const ValueView> values, KeyFields keys) {
  for (const std::uint32_t field : keys) {
    const std::size_t start = to.size();
    appendPacked(to, values[field]);
    if (!isCanonical(values[field].type)) normalizeDoubles(to.data() + start, to.data() + to.size(), 0);
  }
}

std::uint32_t hashKey(std::span<const ValueView> values, KeyFields keys, std::string& scratch) {
  if (isPlainKey(values, keys)) return hashValue(values[keys[0]]);
  scratch.clear();
  appendCanonicalKey(scratch, values, keys);
  return hashBytes(scratch.data(), scratch.size());
}

CurrentKey storedKey(std::string_view bytes) {
  const char* const end = bytes.data() + bytes.size();
  ValueView first;
  const bool isPlain = unpack(bytes.data(), end, first) == end && isCanonical(first.type);
  std::array<char, CurrentKey::kInlineBytes> padded{};
  if (bytes.size() <= padded.size())
    copyBytes(padded.data() + padded.size() - bytes.size(), bytes.data(), bytes.size());
  return {load<std::uint64_t>(padded.data()), load<std::uint64_t>(padded.data() + 8),
          isPlain ? hashValue(first) : hashBytes(bytes.data(), bytes.size()), bytes};
}

}  // namespace millrace::detail
