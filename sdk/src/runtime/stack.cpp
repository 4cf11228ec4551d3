#include "runtime/stack.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fmt/core.h>

#include <array>
#include <boost/core/demangle.hpp>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <utility>

#include MILLRACE_BACKTRACE_HEADER
#include "runtime/activity.h"

namespace millrace {
namespace {

struct Frames {
  std::array<void*, 48> addresses{};
  int count = 0;

  [[gnu::always_inline]] void capture() { count = ::backtrace(addresses.data(), static_cast<int>(addresses.size())); }
};

struct Throw {
  const void* exception = nullptr;
  Frames frames;
};

// A few, since destructors may throw and catch while the stack unwinds.
thread_local std::array<Throw, 4> recentThrows;
thread_local std::size_t throwCount = 0;

void ignoreError(void* /*data*/, const char* /*message*/, int /*number*/) {}

/// A line for the function at `address`, after one for each that was inlined there.
std::string describeFrame(std::uintptr_t address) {
  static backtrace_state* const symbols = ::backtrace_create_state(nullptr, 0, ignoreError, nullptr);
  std::string text;
  const auto addLine = [](void* lines, std::uintptr_t /*address*/, const char* file, int line, const char* function) {
    if (file == nullptr || function == nullptr) return 0;
    *static_cast<std::string*>(lines) +=
        fmt::format("\n    {:.200} at {}:{}", boost::core::demangle(function), file, line);
    return 0;
  };
  ::backtrace_pcinfo(symbols, address, addLine, ignoreError, &text);
  if (!text.empty()) return text;
  const auto setName = [](void* name, std::uintptr_t, const char* symbol, std::uintptr_t, std::uintptr_t) {
    if (symbol != nullptr) *static_cast<std::string*>(name) = boost::core::demangle(symbol);
  };
  ::backtrace_syminfo(symbols, address, setName, ignoreError, &text);
  Dl_info library{};
  ::dladdr(std::bit_cast<void*>(address), &library);
  return fmt::format("\n    {:.200} in {}+{:#x}", text.empty() ? "?" : text,
                     library.dli_fname != nullptr ? library.dli_fname : "?",
                     address - std::bit_cast<std::uintptr_t>(library.dli_fbase));
}

bool isEngine(const void* address) {
  Dl_info own{};
  Dl_info found{};
  return ::dladdr(reinterpret_cast<const void*>(&isEngine), &own) != 0 && ::dladdr(address, &found) != 0 &&
         found.dli_fbase == own.dli_fbase;
}

/// The user's frames. The engine's own are left out, unless a crash was in one.
std::string describe(const Frames& frames, int first, bool isCrash) {
  // Tasks often fail together, and each would otherwise read the debug information for itself.
  static std::mutex oneAtATime;
  const std::lock_guard lock(oneAtATime);
  std::string text;
  std::string sinceEngine;
  for (int i = first; i < frames.count; ++i) {
    const bool isExact = isCrash && i == first;
    if (isEngine(frames.addresses[i]) && !isExact) {
      text += std::exchange(sinceEngine, {});
    } else {
      // A return address belongs to the line after the call.
      sinceEngine += describeFrame(std::bit_cast<std::uintptr_t>(frames.addresses[i]) - (isExact ? 0 : 1));
    }
  }
  // Below the engine's last frame there is only the start of a task's thread.
  return text.empty() && isCrash ? sinceEngine : text;
}

}  // namespace

std::string stackOfCurrentException() {
  // libstdc++'s exception_ptr is the address of the thrown object.
  const std::exception_ptr current = std::current_exception();
  const auto* const exception =
      std::bit_cast<const void*>(detail::load<std::uintptr_t>(reinterpret_cast<const char*>(&current)));
  for (std::size_t age = 1; age <= recentThrows.size(); ++age) {
    const Throw& thrown = recentThrows[(throwCount - age) % recentThrows.size()];
    if (thrown.exception == exception) return describe(thrown.frames, 1, false);
  }
  return {};
}

[[gnu::noinline]] std::string stackOfSignal() {
  // This function, the handler and the kernel's trampoline come first.
  constexpr int kOwnFrames = 3;
  Frames frames;
  frames.capture();
  return describe(frames, kOwnFrames, true);
}

/// Stands in front of the C++ runtime's `throw`, since by the time an exception is caught its stack is gone.
[[noreturn]] void recordAndThrow(void* exception, void* type, void (*destroy)(void*)) asm("__cxa_throw");

void recordAndThrow(void* exception, void* type, void (*destroy)(void*)) {
  // By name, since the runtime may have been loaded before this library or after it.
  static const auto realThrow =
      reinterpret_cast<decltype(&recordAndThrow)>(::dlsym(::dlopen("libstdc++.so.6", RTLD_LAZY), "__cxa_throw"));
  if (currentActivity() != nullptr) {
    Throw& thrown = recentThrows[throwCount++ % recentThrows.size()];
    thrown.exception = exception;
    thrown.frames.capture();
  }
  realThrow(exception, type, destroy);
  std::abort();
}

}  // namespace millrace
