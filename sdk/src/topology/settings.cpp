#include "topology/settings.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "topology/planner.h"

namespace millrace::settings {
namespace {

constexpr std::array kAll{kQueueBytes,           kCheckpointMillis, kRetries, kMaxRestarts, kAckers,
                          kMessageTimeoutMillis, kMaxPending,       kDebug,   kTrialMillis};

void checkSetting(const Config& config, const std::string& key) {
  const auto* const known = std::ranges::find(kAll, key, &Number::key);
  if (known != kAll.end()) {
    known->in(config);
    return;
  }
  std::vector<std::string> keys(kAll.size());
  std::ranges::transform(kAll, keys.begin(), &Number::key);
  fail("the engine has no setting '{}'; it has {}{}", key, join(keys), suggestion(key, keys));
}

}  // namespace

std::int64_t Number::in(const Config& config) const {
  if (least == 0 && most == 1) return config.getBool(key, fallback != 0) ? 1 : 0;
  const std::int64_t value = config.getInt(key, fallback);
  if (value < least || value > most) fail("the setting '{}' is {}, but must be from {} to {}", key, value, least, most);
  return value;
}

std::vector<std::string> check(const pb::Plan& plan) {
  std::set<std::string> problems;
  std::vector<Config> configs{configOf(plan, {})};
  for (const pb::UnitPlan& unit : plan.units()) configs.push_back(configOf(plan, unit));
  for (const Config& config : configs) {
    for (const auto& [key, value] : config.entries()) {
      try {
        if (key.starts_with("millrace.")) checkSetting(config, key);
      } catch (const Error& error) {
        problems.insert(error.what());
      }
    }
  }
  for (const pb::UnitPlan& unit : plan.units()) {
    for (const Number& setting : kAll) {
      if (setting.isPerUnit || !configOf({}, unit).has(setting.key)) continue;
      problems.insert(
          fmt::format("the setting '{}' is for the whole topology, not for unit '{}'", setting.key, unit.name()));
    }
  }
  return {problems.begin(), problems.end()};
}

}  // namespace millrace::settings
