#include "runtime/activity.h"

#include <fmt/core.h>

namespace millrace {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local CurrentActivity* bound = nullptr;

}  // namespace

std::string Activity::describeFault(std::string_view verb, std::string_view cause, std::string_view stack) const {
  constexpr std::size_t kLongestCause = 8192;
  std::string text =
      fmt::format("task {} of unit '{}' {} in {}: {}", task, unit, verb, callback, cause.substr(0, kLongestCause));
  if (tuple != nullptr) text += fmt::format("\n  tuple from '{}': {}", tuple->sourceUnit(), tuple->toString());
  if (!stack.empty()) text += fmt::format("\n  stack:{}", stack);
  return text;
}

ActivityBinding::ActivityBinding(CurrentActivity& current) { bound = &current; }
ActivityBinding::~ActivityBinding() { bound = nullptr; }

Activity* currentActivity() { return bound != nullptr ? bound->load(std::memory_order_relaxed) : nullptr; }

}  // namespace millrace
