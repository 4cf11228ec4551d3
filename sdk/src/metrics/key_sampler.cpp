#include "metrics/key_sampler.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

constexpr std::size_t kKept = 512;
constexpr std::size_t kFewest = 64;
constexpr float kLeastShare = 0.1F;

}  // namespace

int KeySampler::wanted(Time now) {
  if (now < next_) return 0;
  next_ = now + 20ms;
  return 32;
}

void KeySampler::add(const Tuple& tuple, std::span<const std::uint32_t> keyFields) {
  constexpr std::size_t kLongest = 100;
  if (keyFields.empty()) return;
  const std::lock_guard lock(mutex_);
  std::string& key = keys_.size() < kKept ? keys_.emplace_back() : keys_[added_ % kKept];
  ++added_;
  key.clear();
  for (const std::uint32_t field : keyFields) {
    // Long keys may be alike at the start, so a hash stands for them.
    const detail::ValueView& value = tuple.views()[field];
    const bool isLong = !value.isScalar() && value.word > kLongest;
    const std::string name = isLong ? fmt::format("long key {:x}", std::hash<std::string_view>()(value.bytes())) : "";
    detail::appendPacked(key, isLong ? detail::ValueView{ValueType::String, name.size(), name.data()} : value);
  }
}

void KeySampler::describe(pb::TaskCounters& counters) const {
  const std::lock_guard lock(mutex_);
  if (keys_.size() < kFewest) return;
  std::map<std::string_view, int> counts;
  for (const std::string& key : keys_) ++counts[key];
  for (const auto& [key, count] : counts) {
    const float share = static_cast<float>(count) / static_cast<float>(keys_.size());
    if (share < kLeastShare) continue;
    std::vector<detail::ValueView> values;
    detail::unpackAll(key, values);
    std::vector<std::string> texts(values.size());
    std::ranges::transform(values, texts.begin(), [](const auto& value) { return detail::toValue(value).toString(); });
    pb::FrequentKey& frequent = *counters.add_keys();
    frequent.set_text(join(texts));
    frequent.set_share(share);
  }
}

}  // namespace millrace
