#pragma once

#include <millrace/detail/abi.h>
#include <millrace/error.h>
#include <millrace/transactional_output.h>
#include <millrace/unit.h>
#include <millrace/words.h>

#include <concepts>
#include <typeinfo>

/// Offers an input or output class to topologies in YAML, as `name`. Put it outside any function, in a library that
/// `millrace_add_plugin` builds. Further arguments go to the constructor; the rest comes from `declareOptions`.
///
///     MILLRACE_UNIT(Upper, "upper", "turns a field into upper case");
#define MILLRACE_UNIT(Class, name, help, ...)                                                                 \
  [[gnu::used, gnu::retain, gnu::section("millrace_units")]] alignas(void*) static constinit auto             \
  MILLRACE_DETAIL_JOIN(millraceUnit, __COUNTER__) = ::millrace::detail::UnitEntry {                           \
    MILLRACE_ABI_MARK MILLRACE_ABI, name, help, std::derived_from<Class, ::millrace::IInput>, &typeid(Class), \
        []() -> ::millrace::IUnit * { return new Class(__VA_ARGS__); }                                        \
  }

#define MILLRACE_DETAIL_JOIN(a, b) MILLRACE_DETAIL_PASTE(a, b)
#define MILLRACE_DETAIL_PASTE(a, b) a##b

namespace millrace::detail {

struct UnitEntry {
  /// The loader finds this text in the file, and so can refuse a plugin before any of its code runs.
  const char* abi;
  const char* name;
  const char* help;
  bool isInput;
  const std::type_info* unitClass;
  IUnit* (*make)();
};

// The linker makes one array of a library's entries, so there is no registry to fill when it is loaded.
[[gnu::weak, gnu::visibility("hidden")]] extern UnitEntry firstUnit asm("__start_millrace_units");
[[gnu::weak, gnu::visibility("hidden")]] extern UnitEntry endOfUnits asm("__stop_millrace_units");

extern "C" [[gnu::used, gnu::visibility("default")]] inline void millraceUnits(const UnitEntry** first,
                                                                               const UnitEntry** end) {
  *first = &firstUnit;
  *end = &endOfUnits;
}

}  // namespace millrace::detail
