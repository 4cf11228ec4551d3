#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace millrace::detail {

inline constexpr std::size_t kMostFields = 16;

/// Initializes a field of any type. The field takes it by copy-initialization, so braces are never elided.
template <std::size_t>
struct AnyField {
  template <class T>
  operator T() const;
};

template <class T, std::size_t... Index>
constexpr std::size_t countFields(std::index_sequence<Index...> /*fields*/) {
  if constexpr (requires { T{AnyField<Index>()...}; }) {
    return sizeof...(Index);
  } else {
    return countFields<T>(std::make_index_sequence<sizeof...(Index) - 1>());
  }
}

/// A tuple of references to a struct's fields: those that its `stateFields` names, or else all of a plain struct's.
template <class T>
  requires requires(T& value) { value.stateFields(); }
auto fieldsOf(T& value) {
  return value.stateFields();
}

template <class T>
  requires(std::is_aggregate_v<T> && std::is_class_v<T> && !requires(T& value) { value.stateFields(); })
auto fieldsOf([[maybe_unused]] T& value) {
  constexpr std::size_t kCount = countFields<T>(std::make_index_sequence<kMostFields + 1>());
  static_assert(kCount <= kMostFields,
                "give a struct of over 16 fields `auto stateFields() { return std::tie(...); }`");
  if constexpr (kCount == 0) return std::tuple<>();
#define MILLRACE_TIE(count, ...)     \
  if constexpr (kCount == (count)) { \
    auto& [__VA_ARGS__] = value;     \
    return std::tie(__VA_ARGS__);    \
  }
  MILLRACE_TIE(1, a)
  MILLRACE_TIE(2, a, b)
  MILLRACE_TIE(3, a, b, c)
  MILLRACE_TIE(4, a, b, c, d)
  MILLRACE_TIE(5, a, b, c, d, e)
  MILLRACE_TIE(6, a, b, c, d, e, f)
  MILLRACE_TIE(7, a, b, c, d, e, f, g)
  MILLRACE_TIE(8, a, b, c, d, e, f, g, h)
  MILLRACE_TIE(9, a, b, c, d, e, f, g, h, i)
  MILLRACE_TIE(10, a, b, c, d, e, f, g, h, i, j)
  MILLRACE_TIE(11, a, b, c, d, e, f, g, h, i, j, k)
  MILLRACE_TIE(12, a, b, c, d, e, f, g, h, i, j, k, l)
  MILLRACE_TIE(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  MILLRACE_TIE(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  MILLRACE_TIE(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  MILLRACE_TIE(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
#undef MILLRACE_TIE
}

}  // namespace millrace::detail
