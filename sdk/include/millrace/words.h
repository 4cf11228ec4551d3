#pragma once

#include <millrace/detail/packing.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace millrace {

namespace detail {

/// A bit for each of the eight bytes that is not ASCII white space.
inline std::uint64_t wordBits(std::uint64_t bytes) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  // Adding to the low seven bits of a byte carries into its top bit, which so holds the result of a comparison.
  const std::uint64_t low = bytes & (0x7F * kOnes);
  const std::uint64_t notBlank = (low ^ (' ' * kOnes)) + 0x7F * kOnes;
  const std::uint64_t notControl = ~(low + (0x80 - '\t') * kOnes) | (low + (0x7F - '\r') * kOnes);
  return ((bytes | (notBlank & notControl)) >> 7 & kOnes) * 0x0102040810204080 >> 56;
}

/// The same for up to 63 bytes.
inline std::uint64_t wordBits(const char* text, std::size_t size) {
  std::uint64_t bits = 0;
#ifdef __SSE2__
  if (size >= 16) {
    // Always four loads, which overlap as need be: the end of a loop would be mispredicted.
#pragma GCC unroll 4
    for (const std::size_t wanted : {0, 16, 32, 48}) {
      const std::size_t at = std::min(wanted, size - 16);
      const auto bytes = load<__m128i>(text + at);
      const __m128i isControl =
          _mm_and_si128(_mm_cmpgt_epi8(bytes, _mm_set1_epi8('\t' - 1)), _mm_cmplt_epi8(bytes, _mm_set1_epi8('\r' + 1)));
      const __m128i isSpace = _mm_or_si128(isControl, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(' ')));
      bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(isSpace) ^ 0xFFFF) << at;
    }
    return bits;
  }
#endif
  if (size < 8) {
    copyBytes(reinterpret_cast<char*>(&bits), text, size);
    return wordBits(bits) & ((1U << size) - 1);
  }
  for (std::size_t at = 0; at + 8 < size; at += 8) bits |= wordBits(load<std::uint64_t>(text + at)) << at;
  return bits | wordBits(load<std::uint64_t>(text + size - 8)) << (size - 8);
}

}  // namespace detail

/// Calls `visit(std::string_view)` with each run of bytes other than ASCII white space. It finds the words' edges as
/// bits, since a branch on each byte would be mispredicted twice a word.
template <class Visit>
[[gnu::flatten]] void forEachWord(std::string_view text, Visit visit) {
  constexpr std::size_t kBlock = 63;
  const char* start = nullptr;
  const char* const end = text.data() + text.size();
  for (const char* block = text.data(); block != end;) {
    const std::size_t size = std::min(kBlock, static_cast<std::size_t>(end - block));
    const std::uint64_t bits = detail::wordBits(block, size);
    std::uint64_t edges = bits ^ (bits << 1 | (start != nullptr ? 1 : 0));
    // A word that reaches the end of a block goes on in the next, if there is one.
    if (block + size != end) edges &= ~(std::uint64_t{1} << kBlock);
    for (; edges != 0; edges &= edges - 1) {
      if (start == nullptr) {
        start = block + std::countr_zero(edges);
        edges &= edges - 1;
        if (edges == 0) break;
      }
      visit(std::string_view(start, block + std::countr_zero(edges)));
      start = nullptr;
    }
    block += size;
  }
}

}  // namespace millrace
