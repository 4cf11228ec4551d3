#include <millrace/detail/agenda.h>

#include <algorithm>

namespace millrace::detail {

HeldKey::HeldKey(const CurrentKey& key)
    : low_(key.low), high_(key.high), hash_(key.at(0).hash), size_(static_cast<std::uint32_t>(key.bytes.size())) {
  if (!isLong()) return;
  char* const copy = new char[size_];
  std::ranges::copy(key.bytes, copy);
  low_ = std::bit_cast<std::uint64_t>(copy);
}

// Its own heap, since the standard one goes all the way down even where times are equal, as most are.
void Agenda::add(std::int64_t time, const CurrentKey& key) {
  heap_.push_back({time, HeldKey(key)});
  for (std::size_t at = heap_.size() - 1; at > 0 && heap_[(at - 1) / 2].time > time; at = (at - 1) / 2)
    std::swap(heap_[at], heap_[(at - 1) / 2]);
}

void Agenda::takeNext(std::vector<Entry>& entries) {
  constexpr std::size_t kMostAtOnce = 32;
  entries.clear();
  for (const std::int64_t time = next(); !heap_.empty() && next() == time && entries.size() < kMostAtOnce;) {
    std::swap(heap_.front(), heap_.back());
    entries.push_back(std::move(heap_.back()));
    heap_.pop_back();
    for (std::size_t at = 0, child = 1; child < heap_.size(); at = child, child = 2 * child + 1) {
      if (child + 1 < heap_.size() && heap_[child + 1].time < heap_[child].time) ++child;
      if (heap_[child].time >= heap_[at].time) break;
      std::swap(heap_[at], heap_[child]);
    }
  }
  if (heap_.capacity() > 8 * heap_.size() + (1 << 16)) heap_.shrink_to_fit();
}

void TimedTable::rebuildAgenda() {
  agenda.clear();
  table.visitKeys([this](const CurrentKey& key, void* /*value*/) { agenda.add(key.scope, key); });
}

}  // namespace millrace::detail
