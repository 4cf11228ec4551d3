#include "storage/patience.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <thread>
#include <utility>

namespace millrace {

void Patience::retry(const std::function<void()>& request) const {
  constexpr Duration kLongestPause = 2s;
  constexpr Duration kWorthTelling = 2s;
  const Time began = Clock::now();
  bool hasTold = false;
  for (Duration ceiling = 50ms;; ceiling = std::min(2 * ceiling, kLongestPause)) {
    try {
      request();
      if (hasTold) tell("the storage is back");
      return;
    } catch (const StorageOutage& outage) {
      const Duration lasted = Clock::now() - began;
      if (lasted >= limit || isCancelled()) throw;
      if (lasted >= kWorthTelling && !std::exchange(hasTold, true))
        tell(fmt::format("{}; waiting for it", outage.what()));
    }
    std::random_device random;
    const Time until =
        Clock::now() + Duration(std::uniform_int_distribution<Duration::rep>(0, ceiling.count())(random));
    while (Clock::now() < until && !isCancelled()) std::this_thread::sleep_for(10ms);
  }
}

}  // namespace millrace
