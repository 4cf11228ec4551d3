#include <millrace/detail/keyed_table.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "base/fail.h"
#include "values/unpacking.h"

namespace millrace::detail {
namespace {

constexpr std::size_t kFirstCapacity = 128;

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

std::string_view keyOf(const Slot& slot) {
  if ((slot.flags & Slot::kLongKey) != 0) return {std::bit_cast<const char*>(slot.low), slot.high};
  return {reinterpret_cast<const char*>(&slot) + CurrentKey::kInlineBytes - slot.inlineSize, slot.inlineSize};
}

void freeKey(const Slot& slot) {
  if ((slot.flags & Slot::kLongKey) != 0) delete[] keyOf(slot).data();
}

bool isLive(const Slot& slot) { return (slot.flags & Slot::kLive) != 0; }

}  // namespace

KeyedTable::KeyedTable(const ValueOps& ops) : slots_(noSlots()), key_(&kNoKey), ops_(ops) {}

KeyedTable::~KeyedTable() {
  if (slots_ == noSlots()) return;
  for (std::size_t index = 0; index <= mask_; ++index) {
    eraseValue(slotAt(index));
    freeKey(slotAt(index));
  }
  ::munmap(slots_, (mask_ + 1) * ops_.stride);
}

void KeyedTable::bind(const CurrentKey& key, std::shared_ptr<const StreamInfo> keyInfo) {
  key_ = &key;
  keyInfo_ = std::move(keyInfo);
}

const CurrentKey& KeyedTable::currentKey() const {
  if (key_ == &kNoKey)
    fail("keyed state was used without being named in declareState; add state.keyed(\"name\", member)");
  if (key_->bytes.empty()) fail("keyed state has a current key only within execute; elsewhere, use forEach");
  return *key_;
}

Slot& KeyedTable::probe(const CurrentKey& key) const {
  for (std::size_t index = key.hash & mask_;; index = (index + 1) & mask_) {
    Slot& slot = slotAt(index);
    if (slot.flags == 0 || (slot.hash == key.hash && keyOf(slot) == key.bytes)) return slot;
  }
}

Slot& KeyedTable::claim(const CurrentKey& key) {
  Slot* slot = &probe(key);
  if (slot->flags != 0) return *slot;
  if (iterations_ > 0) fail("a key cannot be added to keyed state from within its forEach or updateEach");
  if (2 * (used_ + 1) > mask_ + 1) {
    // Sized by the live keys alone, so that a table of mostly erased slots shrinks.
    rehash(std::max(kFirstCapacity, std::bit_ceil(3 * live_)));
    slot = &probe(key);
  }
  if (key.bytes.size() <= CurrentKey::kInlineBytes) {
    *slot = {key.low, key.high, key.hash, Slot::kUsed, static_cast<std::uint8_t>(key.bytes.size())};
  } else {
    char* copy = new char[key.bytes.size()];
    std::ranges::copy(key.bytes, copy);
    *slot = {std::bit_cast<std::uint64_t>(copy), key.bytes.size(), key.hash, Slot::kUsed | Slot::kLongKey, 0};
  }
  ++used_;
  return *slot;
}

void* KeyedTable::obtainSlowly() {
  Slot& slot = claim(currentKey());
  if (!isLive(slot)) {
    ops_.construct(valueOf(slot));
    slot.flags |= Slot::kLive;
    ++live_;
  }
  return valueOf(slot);
}

const void* KeyedTable::find() const {
  Slot& slot = probe(currentKey());
  return isLive(slot) ? valueOf(slot) : nullptr;
}

void KeyedTable::erase() { eraseValue(probe(currentKey())); }

void KeyedTable::eraseValue(Slot& slot) {
  if (!isLive(slot)) return;
  if (ops_.destroy != nullptr) ops_.destroy(valueOf(slot));
  slot.flags &= ~Slot::kLive;
  --live_;
}

void KeyedTable::rehash(std::size_t capacity) {
  char* const old = std::exchange(slots_, allocateZeroed(capacity * ops_.stride));
  const std::size_t oldCapacity = std::exchange(mask_, capacity - 1) + 1;
  used_ = live_;
  if (old == noSlots()) return;
  for (std::size_t from = 0; from < oldCapacity; ++from) {
    Slot& slot = *reinterpret_cast<Slot*>(old + from * ops_.stride);
    if (!isLive(slot)) {
      freeKey(slot);
      continue;
    }
    std::size_t to = slot.hash & mask_;
    while (slotAt(to).flags != 0) to = (to + 1) & mask_;
    slotAt(to) = slot;
    if (ops_.moveAndDestroy != nullptr) {
      ops_.moveAndDestroy(valueOf(slot), valueOf(slotAt(to)));
    } else {
      copyBytes(static_cast<char*>(valueOf(slotAt(to))), static_cast<char*>(valueOf(slot)), ops_.stride - ops_.offset);
    }
  }
  ::munmap(old, oldCapacity * ops_.stride);
}

void KeyedTable::visitLive(const std::function<void(const Tuple& key, Slot& slot)>& visit) const {
  ++iterations_;
  const std::unique_ptr<int, void (*)(int*)> leave(&iterations_, [](int* count) { --*count; });
  std::vector<ValueView> key;
  for (std::size_t index = 0; index <= mask_; ++index) {
    Slot& slot = slotAt(index);
    if (!isLive(slot)) continue;
    unpackAll(keyOf(slot), key);
    visit(Tuple(*keyInfo_, key), slot);
  }
}

void KeyedTable::forEach(const std::function<void(const Tuple& key, const void* value)>& visit) const {
  visitLive([&](const Tuple& key, Slot& slot) { visit(key, valueOf(slot)); });
}

void KeyedTable::updateEach(const Visitor& visit) {
  visitLive([&](const Tuple& key, Slot& slot) {
    if (!visit(key, valueOf(slot))) eraseValue(slot);
  });
}

}  // namespace millrace::detail
