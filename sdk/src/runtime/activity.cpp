#include "runtime/activity.h"

#include <fmt/core.h>
#include <xxhash.h>

#include "control/failure.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local CurrentActivity* bound = nullptr;

}  // namespace

std::string digestOf(const Tuple& tuple) {
  const std::string bytes =
      fmt::format("{}\n{}\n{}", tuple.sourceUnit(), tuple.sourceStream(), detail::packAll(tuple.views()));
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {reinterpret_cast<const char*>(&hash), sizeof hash};
}

void Tally::add(std::string_view bytes) { add(Tally{1, XXH3_64bits(bytes.data(), bytes.size())}); }

pb::Failure Activity::describeFault(std::string_view verb, std::string_view cause, std::string_view stack) const {
  constexpr std::size_t kLongestCause = 8192;
  std::string text =
      fmt::format("task {} of unit '{}' {} in {}: {}", task, unit, verb, callback, cause.substr(0, kLongestCause));
  if (tuple != nullptr) text += fmt::format("{}'{}': {}", kTuplePart, tuple->sourceUnit(), tuple->toString());
  if (!stack.empty()) text += fmt::format("{}{}", kStackPart, stack);
  pb::Failure failure = makeFailure(started ? pb::Failure::FAULT : pb::Failure::SETUP, std::move(text));
  failure.set_unit(unit);
  failure.set_after_successes(hasSucceeded);
  if (tuple != nullptr) failure.set_tuple_digest(digestOf(*tuple));
  return failure;
}

ActivityBinding::ActivityBinding(CurrentActivity& current) { bound = &current; }
ActivityBinding::~ActivityBinding() { bound = nullptr; }

Activity* currentActivity() { return bound != nullptr ? bound->load(std::memory_order_relaxed) : nullptr; }

}  // namespace millrace
