#pragma once

#include <fmt/core.h>
#include <millrace/error.h>

#include <cerrno>
#include <system_error>

namespace millrace {

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
[[noreturn]] void failFatally(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw FatalError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Appends what `errno` says.
template <class... Arguments>
[[noreturn]] void failWithErrno(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const int code = errno;
  throw Error(fmt::format(format, std::forward<Arguments>(arguments)...) + ": " +
              std::generic_category().message(code));
}

}  // namespace millrace
