#include <malloc.h>
#include <millrace/detail/keyed_table.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

#include "base/clock.h"
#include "base/fail.h"
#include "values/unpacking.h"

namespace millrace::detail {
namespace {

constexpr std::size_t kFirstCapacity = 128;
constexpr std::size_t kLargestCapacity = std::size_t{1} << 32;

// What a table that has no memory yet looks up in, so that `obtain` needs no check of its own.
constinit const Slot kNoSlots{};
constinit const CurrentKey kNoKey{};

char* noSlots() { return const_cast<char*>(reinterpret_cast<const char*>(&kNoSlots)); }

/// The keys that so many slots take. In a large table, memory is worth more than the last bit of speed.
std::size_t roomIn(std::size_t capacity) { return capacity < (std::size_t{1} << 22) ? capacity / 2 : capacity / 3 * 2; }

char* allocateZeroed(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Random access to a large table would otherwise spend its time on address translation.
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return static_cast<char*>(memory);
}

/// An erased key is kept until a checkpoint has recorded that its stored value is gone.
bool isNeeded(const Slot& slot) { return slot.has(Slot::kLive) || slot.storedIn != 0; }

}  // namespace

KeyedTable::KeyedTable(ValueOps ops) : slots_(noSlots()), key_(&kNoKey), ops_(std::move(ops)) {}

KeyedTable::~KeyedTable() {
  if (slots_ == noSlots()) return;
  clear();
  ::munmap(slots_, (mask_ + 1) * ops_.stride);
}

void KeyedTable::freeKey(const Slot& slot) {
  if (!slot.has(Slot::kLongKey)) return;
  delete[] slot.key().data();
  --longKeys_;
}

void KeyedTable::prefetchLongKey(std::uint32_t hash) const {
  constexpr std::size_t kLine = 64;
  hash += scopeHash_;
  std::size_t index = homeOf(hash);
  while (slotAt(index).flags != 0 && slotAt(index).hash != hash) index = (index + 1) & mask_;
  const std::string_view key = slotAt(index).key();
  for (std::size_t at = 0; at < std::min(key.size(), 4 * kLine); at += kLine) {
    __builtin_prefetch(&key[at]);
    __builtin_prefetch(&key[std::min(at + kLine, key.size()) - 1]);
    asm volatile("");
  }
}

void KeyedTable::clear() {
  for (std::size_t index = 0; used_ > 0; ++index) {
    Slot& slot = slotAt(index);
    if (slot.flags == 0) continue;
    eraseValue(slot);
    freeKey(slot);
    slot = {};
    --used_;
  }
}

void KeyedTable::trim() {
  constexpr std::size_t kSmall = 4096;
  constexpr std::size_t kLarge = 1 << 18;
  // A table of windows fills up again at once.
  constexpr Duration kPatience = 2s;
  if (mask_ / 16 <= std::max(live_, kSmall)) return sparseSince_.reset();
  if (!sparseSince_) sparseSince_ = coarseNow();
  // With checkpoints, it waits for the next, which has to hear of the erased keys.
  if (!changed_.empty() || iterations_ > 0 || coarseNow() - *sparseSince_ < kPatience) return;
  const bool wasLarge = mask_ > kLarge;
  rehash(2 * live_);
  // Keys and values that were on the heap would otherwise stay with the process.
  if (wasLarge) ::malloc_trim(0);
}

bool KeyedTable::holds(const Slot& slot, const CurrentKey& key) const {
  if (slot.hash != key.hash || scopeOf(slot) != key.scope) return false;
  return slot.has(Slot::kLongKey) ? slot.key() == key.bytes : slot.low == key.low && slot.high == key.high;
}

CurrentKey KeyedTable::keyOf(const Slot& slot) const {
  const bool isLong = slot.has(Slot::kLongKey);
  return {isLong ? 0 : slot.low, isLong ? 0 : slot.high, slot.hash, slot.key(), scopeOf(slot)};
}

void KeyedTable::bind(CurrentKey& key, std::vector<std::shared_ptr<const StreamInfo>> keyInfos) {
  key_ = &key;
  keyInfos_ = std::move(keyInfos);
}

const CurrentKey& KeyedTable::currentKey() const {
  if (key_ == &kNoKey)
    fail("keyed state was used without being named in declareState; add state.keyed(\"name\", member)");
  if (key_->bytes.empty())
    fail("keyed state has a current key only within execute and onTimer; elsewhere, use forEach");
  return *key_;
}

std::size_t KeyedTable::probe(const CurrentKey& key, std::size_t from) const {
  while (slotAt(from).flags != 0 && !holds(slotAt(from), key)) from = (from + 1) & mask_;
  return from;
}

std::size_t KeyedTable::claim(const CurrentKey& key, std::size_t from) {
  std::size_t index = probe(key, from);
  if (slotAt(index).flags == 0) {
    if (iterations_ > 0) fail("a key cannot be added to keyed state from within its forEach or updateEach");
    if (used_ >= roomIn(mask_ + 1)) {
      const auto erased =
          std::ranges::count_if(used_ == live_ ? std::span<std::uint32_t>() : changed_,
                                [&](std::uint32_t at) { return !slotAt(at).has(Slot::kLive) && isNeeded(slotAt(at)); });
      const std::size_t wanted = (live_ + static_cast<std::size_t>(erased)) * 3 / 2;
      slots_ != noSlots() && wanted <= roomIn(mask_ + 1) ? purge(mask_ + 1) : rehash(wanted);
      index = probe(key, homeOf(key.hash));
    }
    if (key.bytes.size() <= CurrentKey::kInlineBytes) {
      slotAt(index) = {key.low, key.high, key.hash, Slot::kUsed, static_cast<std::uint8_t>(key.bytes.size()), 0};
    } else {
      char* copy = new char[key.bytes.size()];
      std::ranges::copy(key.bytes, copy);
      ++longKeys_;
      slotAt(index) = {
          std::bit_cast<std::uint64_t>(copy), key.bytes.size(), key.hash, Slot::kUsed | Slot::kLongKey, 0, 0};
    }
    if (ops_.isScoped) store(reinterpret_cast<char*>(&slotAt(index) + 1), key.scope);
    ++used_;
  }
  Slot& slot = slotAt(index);
  if (!slot.has(Slot::kLive)) {
    ops_.construct(valueOf(slot));
    slot.flags |= Slot::kLive;
    ++live_;
  }
  return index;
}

void KeyedTable::markChanged(std::size_t index) {
  Slot& slot = slotAt(index);
  if (slot.has(Slot::kChanged)) return;
  if (tracksChanges_) changed_.push_back(static_cast<std::uint32_t>(index));
  slot.flags |= Slot::kChanged;
}

void* KeyedTable::obtainSlowly(std::size_t from) { return obtainSlowly(currentKey(), from); }

void* KeyedTable::obtainSlowly(const CurrentKey& key, std::size_t from) {
  const std::size_t index = claim(key, from);
  markChanged(index);
  return valueOf(slotAt(index));
}

const void* KeyedTable::find(const CurrentKey& key) const {
  Slot& slot = slotAt(probe(key, homeOf(key.hash)));
  return slot.has(Slot::kLive) ? valueOf(slot) : nullptr;
}

bool KeyedTable::erase(const CurrentKey& key) {
  const std::size_t index = probe(key, homeOf(key.hash));
  if (!slotAt(index).has(Slot::kLive)) return false;
  markChanged(index);
  eraseValue(slotAt(index));
  return true;
}

void KeyedTable::eraseValue(Slot& slot) {
  if (!slot.has(Slot::kLive)) return;
  if (ops_.destroy != nullptr) ops_.destroy(valueOf(slot));
  slot.flags &= ~Slot::kLive;
  --live_;
}

void KeyedTable::moveSlot(Slot& from, std::size_t to) {
  std::memcpy(&slotAt(to), &from, ops_.moveAndDestroy == nullptr ? ops_.stride : ops_.offset);
  if (ops_.moveAndDestroy != nullptr && from.has(Slot::kLive)) ops_.moveAndDestroy(valueOf(from), valueOf(slotAt(to)));
}

void KeyedTable::purge(std::size_t capacity) {
  changed_.clear();
  ++rehashes_;
  // From a free slot on, each key is met after all those that it could move up behind.
  std::size_t start = 0;
  while (slotAt(start).flags != 0) ++start;
  for (std::size_t step = 1; step < capacity; ++step) {
    const std::size_t from = (start + step) & (capacity - 1);
    Slot& slot = slotAt(from);
    if (slot.flags == 0) continue;
    if (!isNeeded(slot)) {
      freeKey(slot);
      slot = {};
      --used_;
      continue;
    }
    std::size_t to = homeOf(slot.hash);
    while (to != from && slotAt(to).flags != 0) to = (to + 1) & mask_;
    if (tracksChanges_ && slot.has(Slot::kChanged)) changed_.push_back(static_cast<std::uint32_t>(to));
    if (to == from) continue;
    moveSlot(slot, to);
    slot = {};
  }
}

void KeyedTable::rehash(std::size_t keys) {
  std::size_t capacity = kFirstCapacity;
  while (roomIn(capacity) < keys) capacity *= 2;
  if (capacity > kLargestCapacity)
    fail("one task's keyed state is limited to {} keys; add tasks", roomIn(kLargestCapacity));
  // Growing in place spares half of the fresh pages, which the kernel must clear, and the peak of two tables.
  if (slots_ != noSlots() && capacity > mask_ + 1 && ops_.moveAndDestroy == nullptr) {
    void* const grown = ::mremap(slots_, (mask_ + 1) * ops_.stride, capacity * ops_.stride, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) throw std::bad_alloc();
    slots_ = static_cast<char*>(grown);
    return purge(std::exchange(mask_, capacity - 1) + 1);
  }
  char* const old = std::exchange(slots_, allocateZeroed(capacity * ops_.stride));
  const std::size_t oldCapacity = std::exchange(mask_, capacity - 1) + 1;
  used_ = 0;
  changed_.clear();
  ++rehashes_;
  if (old == noSlots()) return;
  for (std::size_t from = 0; from < oldCapacity; ++from) {
    Slot& slot = *reinterpret_cast<Slot*>(old + from * ops_.stride);
    if (!isNeeded(slot)) {
      freeKey(slot);
      continue;
    }
    std::size_t to = homeOf(slot.hash);
    while (slotAt(to).flags != 0) to = (to + 1) & mask_;
    moveSlot(slot, to);
    ++used_;
    if (tracksChanges_ && slotAt(to).has(Slot::kChanged)) changed_.push_back(static_cast<std::uint32_t>(to));
  }
  ::munmap(old, oldCapacity * ops_.stride);
}

void KeyedTable::visitLive(const std::function<void(std::size_t index)>& visit) const {
  ++iterations_;
  const std::unique_ptr<int, void (*)(int*)> leave(&iterations_, [](int* count) { --*count; });
  for (std::size_t index = 0; index <= mask_; ++index) {
    if (slotAt(index).has(Slot::kLive)) visit(index);
  }
}

Tuple KeyedTable::describe(const CurrentKey& key, std::vector<ValueView>& values) const {
  unpackAll(key.bytes, values);
  const auto info = std::ranges::find(keyInfos_, values.size(), [](const auto& each) { return each->fields.size(); });
  if (info == keyInfos_.end()) throwDamagedState();
  return {**info, values};
}

void KeyedTable::visitKeys(const std::function<void(const CurrentKey& key, void* value)>& visit) const {
  visitLive([&](std::size_t index) { visit(keyOf(slotAt(index)), valueOf(slotAt(index))); });
}

void KeyedTable::forEach(const std::function<void(const Tuple& key, const void* value)>& visit) const {
  std::vector<ValueView> values;
  visitLive([&](std::size_t index) { visit(describe(keyOf(slotAt(index)), values), valueOf(slotAt(index))); });
}

void KeyedTable::updateEach(const Visitor& visit) {
  std::vector<ValueView> values;
  visitLive([&](std::size_t index) {
    markChanged(index);
    if (!visit(describe(keyOf(slotAt(index)), values), valueOf(slotAt(index)))) eraseValue(slotAt(index));
  });
}

}  // namespace millrace::detail
