#include "metrics/tap.h"

#include <fmt/core.h>

#include "values/unpacking.h"

namespace millrace {

void TapBuffer::add(std::uint32_t task, std::uint32_t stream, std::span<const detail::ValueView> values) {
  constexpr std::size_t kKept = 50;
  constexpr std::size_t kTupleBytes = 4096;
  const std::size_t longest = std::max<std::size_t>(kTupleBytes / values.size(), 16);
  pb::Sample sample;
  sample.set_task(task);
  sample.set_stream(stream);
  for (const detail::ValueView& value : values) {
    const bool isLong = !value.isScalar() && value.word > longest;
    const std::string_view start = isLong && value.type == ValueType::String ? value.bytes().substr(0, longest) : "";
    const std::string cut = isLong ? fmt::format("{}... ({} bytes)", start, value.word) : "";
    detail::appendPacked(*sample.mutable_values(),
                         isLong ? detail::ValueView{ValueType::String, cut.size(), cut.data()} : value);
  }
  const std::lock_guard lock(mutex_);
  sample.set_number(++last_);
  if (samples_.size() == kKept) samples_.pop_front();
  samples_.push_back(std::move(sample));
}

void TapBuffer::clear() {
  const std::lock_guard lock(mutex_);
  samples_.clear();
}

void TapBuffer::describe(pb::WorkerReport& report) const {
  const std::lock_guard lock(mutex_);
  report.mutable_samples()->Assign(samples_.begin(), samples_.end());
}

}  // namespace millrace
