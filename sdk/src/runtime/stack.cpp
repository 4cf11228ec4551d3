#include "runtime/stack.h"

#include <dlfcn.h>
#include <execinfo.h>

#include <array>
#include <boost/stacktrace.hpp>
#include <cstdlib>
#include <exception>
#include <sstream>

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

std::string describe(Frames frames, int first, bool firstIsExact) {
  if (frames.count <= first) return {};
  // A return address belongs to the line after the call.
  for (int i = firstIsExact ? first + 1 : first; i < frames.count; ++i) {
    frames.addresses[i] = static_cast<char*>(frames.addresses[i]) - 1;
  }
  const auto bytes = static_cast<std::size_t>(frames.count - first) * sizeof(void*);
  std::istringstream lines(to_string(boost::stacktrace::stacktrace::from_dump(&frames.addresses[first], bytes)));
  std::string text;
  for (std::string line; std::getline(lines, line) && line.find("millrace::Chain::") == std::string::npos;) {
    text += "\n   " + line;
  }
  return text;
}

}  // namespace

std::string stackOfCurrentException() {
  // libstdc++'s exception_ptr is the address of the thrown object.
  const std::exception_ptr current = std::current_exception();
  const auto* const exception = detail::load<const void*>(reinterpret_cast<const char*>(&current));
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
  static const auto realThrow = reinterpret_cast<decltype(&recordAndThrow)>(::dlsym(RTLD_NEXT, "__cxa_throw"));
  if (currentActivity() != nullptr) {
    Throw& thrown = recentThrows[throwCount++ % recentThrows.size()];
    thrown.exception = exception;
    thrown.frames.capture();
  }
  realThrow(exception, type, destroy);
  std::abort();
}

}  // namespace millrace
