#include <millrace/detail/keyed_table.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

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

char* allocateZeroed(std::size_t bytes) {
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Random access to a large table would otherwise spend its time on address translation.
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return static_cast<char*>(memory);
}

void freeKey(const Slot& slot) {
  if (slot.has(Slot::kLongKey)) delete[] slot.key().data();
}

bool holds(const Slot& slot, const CurrentKey& key) {
  if (slot.hash != key.hash) return false;
  return slot.has(Slot::kLongKey) ? slot.key() == key.bytes : slot.low == key.low && slot.high == key.high;
}

/// An erased key is kept until a checkpoint has recorded that its stored value is gone.
bool isNeeded(const Slot& slot) { return slot.has(Slot::kLive) || slot.storedIn != 0; }

}  // namespace

KeyedTable::KeyedTable(const ValueOps& ops) : slots_(noSlots()), key_(&kNoKey), ops_(ops) {}

KeyedTable::~KeyedTable() {
  if (slots_ == noSlots()) return;
  for (std::size_t index = 0; index <= mask_; ++index) {
    if (ops_.destroy != nullptr) eraseValue(slotAt(index));
    freeKey(slotAt(index));
  }
  ::munmap(slots_, (mask_ + 1) * ops_.stride);
}

void KeyedTable::bind(const CurrentKey& key, std::vector<std::shared_ptr<const StreamInfo>> keyInfos) {
  key_ = &key;
  keyInfos_ = std::move(keyInfos);
}

const CurrentKey& KeyedTable::currentKey() const {
  if (key_ == &kNoKey)
    fail("keyed state was used without being named in declareState; add state.keyed(\"name\", member)");
  if (key_->bytes.empty()) fail("keyed state has a current key only within execute; elsewhere, use forEach");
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
    if (2 * (used_ + 1) > mask_ + 1) {
      const auto erased =
          std::ranges::count_if(used_ == live_ ? std::span<std::uint32_t>() : changed_,
                                [&](std::uint32_t at) { return !slotAt(at).has(Slot::kLive) && isNeeded(slotAt(at)); });
      // Sized by the keys that stay, so that a table of mostly erased slots shrinks.
      rehash((live_ + static_cast<std::size_t>(erased)) * 3 / 2);
      index = probe(key, homeOf(key.hash));
    }
    if (key.bytes.size() <= CurrentKey::kInlineBytes) {
      slotAt(index) = {key.low, key.high, key.hash, Slot::kUsed, static_cast<std::uint8_t>(key.bytes.size()), 0};
    } else {
      char* copy = new char[key.bytes.size()];
      std::ranges::copy(key.bytes, copy);
      slotAt(index) = {
          std::bit_cast<std::uint64_t>(copy), key.bytes.size(), key.hash, Slot::kUsed | Slot::kLongKey, 0, 0};
    }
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

void* KeyedTable::obtainSlowly(std::size_t from) {
  const std::size_t index = claim(currentKey(), from);
  markChanged(index);
  return valueOf(slotAt(index));
}

const void* KeyedTable::find() const {
  Slot& slot = slotAt(probe(currentKey(), homeOf(key_->hash)));
  return slot.has(Slot::kLive) ? valueOf(slot) : nullptr;
}

void KeyedTable::erase() {
  const std::size_t index = probe(currentKey(), homeOf(key_->hash));
  if (!slotAt(index).has(Slot::kLive)) return;
  markChanged(index);
  eraseValue(slotAt(index));
}

void KeyedTable::eraseValue(Slot& slot) {
  if (!slot.has(Slot::kLive)) return;
  if (ops_.destroy != nullptr) ops_.destroy(valueOf(slot));
  slot.flags &= ~Slot::kLive;
  --live_;
}

void KeyedTable::rehash(std::size_t keys) {
  const std::size_t capacity = std::max(kFirstCapacity, std::bit_ceil(2 * keys));
  if (capacity > kLargestCapacity)
    fail("one task's keyed state is limited to {} keys; add tasks", kLargestCapacity / 2);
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
    slotAt(to) = slot;
    ++used_;
    if (tracksChanges_ && slot.has(Slot::kChanged)) changed_.push_back(static_cast<std::uint32_t>(to));
    if (ops_.moveAndDestroy == nullptr) {
      copyBytes(static_cast<char*>(valueOf(slotAt(to))), static_cast<char*>(valueOf(slot)), ops_.stride - ops_.offset);
    } else if (slot.has(Slot::kLive)) {
      ops_.moveAndDestroy(valueOf(slot), valueOf(slotAt(to)));
    }
  }
  ::munmap(old, oldCapacity * ops_.stride);
}

void KeyedTable::visitLive(const std::function<void(const Tuple& key, std::size_t index)>& visit) const {
  ++iterations_;
  const std::unique_ptr<int, void (*)(int*)> leave(&iterations_, [](int* count) { --*count; });
  std::vector<ValueView> key;
  for (std::size_t index = 0; index <= mask_; ++index) {
    if (!slotAt(index).has(Slot::kLive)) continue;
    unpackAll(slotAt(index).key(), key);
    const auto info = std::ranges::find(keyInfos_, key.size(), [](const auto& each) { return each->fields.size(); });
    if (info == keyInfos_.end()) throwDamagedState();
    visit(Tuple(**info, key), index);
  }
}

void KeyedTable::forEach(const std::function<void(const Tuple& key, const void* value)>& visit) const {
  visitLive([&](const Tuple& key, std::size_t index) { visit(key, valueOf(slotAt(index))); });
}

void KeyedTable::updateEach(const Visitor& visit) {
  visitLive([&](const Tuple& key, std::size_t index) {
    markChanged(index);
    if (!visit(key, valueOf(slotAt(index)))) eraseValue(slotAt(index));
  });
}

}  // namespace millrace::detail
