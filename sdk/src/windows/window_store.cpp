#include "windows/window_store.h"

#include <millrace/limits.h>

#include <numeric>

#include "windows/fields.h"

namespace millrace {

WindowStore::WindowStore(const Window& window, const StateLayout& layout, OnResult onResult)
    : Scheduled(window.timeField.empty() ? TimeDomain::Processing : TimeDomain::Event),
      window_(window),
      layout_(layout),
      onResult_(std::move(onResult)) {}

std::unique_ptr<WindowStore> WindowStore::make(const Window& window, const StateLayout& layout, OnResult onResult) {
  const auto make = window.kind == Window::Kind::ByTime    ? makeTimeStore
                    : window.kind == Window::Kind::Session ? makeSessionStore
                                                           : makeCountStore;
  return make(window, layout, std::move(onResult));
}

std::string WindowStore::form() const {
  return fmt::format("{} of {} every {} from {} on '{}', with {}",
                     std::array{"windows", "sessions", "counted windows"}[static_cast<std::size_t>(window_.kind)],
                     window_.length, window_.slide, window_.offset, window_.timeField, layout_.form());
}

std::int64_t sliceOf(const Window& window) { return std::gcd(window.length, window.slide); }

void checkWindow(const Window& window) {
  if (std::min(window.length, window.slide) < 1 || !isUsableTime(std::max(window.length, window.slide)) ||
      !isUsableTime(window.offset))
    fail("needs a window whose length and slide are above 0, and below 36,000 years");
  if (window.length / window.slide > limits::kSlidesPerWindow)
    fail("has a window of {} slides; the limit is {}", window.length / window.slide, limits::kSlidesPerWindow);
  const int clocks = (window.timeField.empty() ? 0 : 1) + (window.isByProcessingTime ? 1 : 0);
  if (window.kind == Window::Kind::Count && clocks > 0) fail("has a window by count, which goes by no time");
  if (window.kind != Window::Kind::Count && clocks != 1)
    fail("needs one of .on(\"FIELD\") and .onProcessingTime() on its window");
  if (window.kind != Window::Kind::ByTime && window.offset != 0)
    fail("can shift only a tumbling or sliding window by time");
}

}  // namespace millrace
