#pragma once

#include <millrace/detail/byte_stream.h>
#include <millrace/tuple.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

namespace millrace {
class KeyedJournal;
}

namespace millrace::detail {

/// The key of the tuple that a task is executing, as canonical packed values.
struct CurrentKey {
  static constexpr std::size_t kInlineBytes = 16;

  /// A short key, padded with zeros in front. Zero for a long key.
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  std::uint32_t hash = 0;
  /// Empty outside `execute`.
  std::string_view bytes;
  /// In a scoped table, a key has a value for each of these. `hash` covers it.
  std::int64_t scope = 0;

  static std::uint32_t hashOfScope(std::int64_t number) {
    return static_cast<std::uint32_t>(static_cast<std::uint64_t>(number) * 0x9E3779B97F4A7C15 >> 32);
  }
  CurrentKey at(std::int64_t other) const {
    return {low, high, hash - hashOfScope(scope) + hashOfScope(other), bytes, other};
  }
};

/// The head of a table entry. The value follows it.
struct Slot {
  enum Flags : std::uint8_t {
    kUsed = 1,
    /// Holds a value. An erased slot keeps its key, and its place in the probe sequence.
    kLive = 2,
    /// `low` points to the key, and `high` is its size.
    kLongKey = 4,
    /// Since the last checkpoint.
    kChanged = 8,
  };

  bool has(Flags flag) const { return (flags & flag) != 0; }
  std::string_view key() const {
    if (has(kLongKey)) return {std::bit_cast<const char*>(low), high};
    return {reinterpret_cast<const char*>(this) + CurrentKey::kInlineBytes - inlineSize, inlineSize};
  }

  std::uint64_t low;
  std::uint64_t high;
  std::uint32_t hash;
  std::uint8_t flags;
  std::uint8_t inlineSize;
  /// 0 if checkpoints hold no value for the key, and else the journal's mark of the pass that wrote it.
  std::uint8_t storedIn;
};

/// In a scoped table, the scope comes between the two.
inline constexpr std::size_t kScopedOffset = sizeof(Slot) + sizeof(std::int64_t);

/// How a table handles the values of one type.
struct ValueOps {
  std::size_t offset;
  std::size_t stride;
  std::function<void(void* at)> construct;
  /// Null where copying the bytes moves a value, and nothing is needed to destroy it.
  std::function<void(void* from, void* to)> moveAndDestroy;
  std::function<void(void* at)> destroy;
  bool isScoped = false;
};

template <class T, bool IsScoped = false>
struct ValueLayout {
  static constexpr std::size_t kAlignment = alignof(T) > alignof(Slot) ? alignof(T) : alignof(Slot);
  static constexpr std::size_t aligned(std::size_t size) { return (size + kAlignment - 1) / kAlignment * kAlignment; }
  static constexpr std::size_t kOffset = aligned(IsScoped ? kScopedOffset : sizeof(Slot));
  static constexpr std::size_t kStride = aligned(kOffset + sizeof(T));

  static ValueOps ops() {
    ValueOps ops{kOffset, kStride, [](void* at) { new (at) T(); }, nullptr, nullptr, IsScoped};
    if constexpr (!std::is_trivially_copyable_v<T>) {
      ops.destroy = [](void* at) { static_cast<T*>(at)->~T(); };
      ops.moveAndDestroy = [](void* from, void* to) {
        new (to) T(std::move(*static_cast<T*>(from)));
        static_cast<T*>(from)->~T();
      };
    }
    return ops;
  }
};

struct ValueCodec {
  std::function<void(ByteWriter& out, void* value)> write;
  std::function<void(ByteReader& in, void* value)> read;
};

/// An open-addressing hash table from a task's current key to one value. The engine prefetches its slots.
class KeyedTable {
 public:
  /// Returns false to erase the entry.
  using Visitor = std::function<bool(const Tuple& key, void* value)>;

  /// Makes a key the current one of all the task's tables, for as long as it lives.
  class Visit {
   public:
    Visit(KeyedTable& table, const CurrentKey& key) : current_(const_cast<CurrentKey&>(*table.key_)) { current_ = key; }
    Visit(const Visit&) = delete;
    ~Visit() { current_ = {}; }

   private:
    CurrentKey& current_;
  };

  explicit KeyedTable(ValueOps ops);
  KeyedTable(const KeyedTable&) = delete;
  KeyedTable& operator=(const KeyedTable&) = delete;
  ~KeyedTable();

  /// `key` must outlive every lookup. `keyInfos` name the key's fields on each incoming edge.
  void bind(CurrentKey& key, std::vector<std::shared_ptr<const StreamInfo>> keyInfos);

  /// The current key's value, made if there is none.
  template <std::size_t Offset, std::size_t Stride>
  [[gnu::always_inline]] void* obtain() {
    const CurrentKey& key = *key_;
    for (std::size_t index = homeOf(key.hash);; index = (index + 1) & mask_) {
      char* entry = slots_ + index * Stride;
      const Slot& slot = *reinterpret_cast<const Slot*>(entry);
      if (((slot.low ^ key.low) | (slot.high ^ key.high) | (slot.flags ^ kReady)) == 0) return entry + Offset;
      if (slot.flags == 0 || slot.hash == key.hash) return obtainSlowly(index);
    }
  }
  /// Throws if there is none.
  const CurrentKey& currentKey() const;

  // The same for any key. A value lasts until the next that is added.
  void* obtain(const CurrentKey& key) {
    scopeHash_ = CurrentKey::hashOfScope(key.scope);
    void* const value = findReady(key);
    return value != nullptr ? value : obtainSlowly(key, homeOf(key.hash));
  }
  /// Null unless the key is short, and `obtain` has nothing to do but find it.
  [[gnu::always_inline]] void* findReady(const CurrentKey& key) const {
    for (std::size_t index = homeOf(key.hash);; index = (index + 1) & mask_) {
      Slot& slot = slotAt(index);
      if (((slot.low ^ key.low) | (slot.high ^ key.high) | (slot.flags ^ kReady) | (slot.hash ^ key.hash)) == 0)
        return scopeOf(slot) == key.scope ? valueOf(slot) : nullptr;
      if (slot.flags == 0) return nullptr;
    }
  }
  const void* find(const CurrentKey& key) const;
  /// Returns whether it had a value.
  bool erase(const CurrentKey& key);
  void visitKeys(const std::function<void(const CurrentKey& key, void* value)>& visit) const;
  /// `values` holds the tuple's.
  Tuple describe(const CurrentKey& key, std::vector<ValueView>& values) const;

  /// Gives memory back if most keys have been gone for a while. Call it now and then.
  void trim();
  /// For a table that no checkpoint follows. It keeps its memory.
  void clear();

  void forEach(const std::function<void(const Tuple& key, const void* value)>& visit) const;
  void updateEach(const Visitor& visit);
  std::size_t size() const { return live_; }

  /// Asks for slots before they are needed. One that the table has outgrown does no harm.
  struct Prefetcher {
    [[gnu::always_inline]] void fetch(std::uint32_t hash) const {
      const char* const home = slots + (((hash + scopeHash) * scatter >> 32) & mask) * stride;
      __builtin_prefetch(home, 1);
      // A key is often in the next slot, and a new one looks there too.
      __builtin_prefetch(home + 2 * stride - 1, 1);
      // GCC deletes a loop that does nothing but prefetch.
      asm volatile("");
    }

    const char* slots;
    std::uint64_t scatter;
    std::size_t mask;
    std::size_t stride;
    std::uint32_t scopeHash;
  };
  /// For a scoped table, in the scope that was last used, as the next tuples most likely are.
  Prefetcher prefetcher() const { return {slots_, scatter_, mask_, ops_.stride, scopeHash_}; }
  [[gnu::always_inline]] void prefetchExactly(std::uint32_t hash) const { prefetcher().fetch(hash - scopeHash_); }

  /// Whether it pays to fetch them too, once their slots are there.
  bool hasManyLongKeys() const { return longKeys_ > used_ / 4 + 1024; }
  void prefetchLongKey(std::uint32_t hash) const;
  /// Changes whenever values have moved.
  std::uint64_t rehashes() const { return rehashes_; }

 private:
  friend class millrace::KeyedJournal;

  /// A slot that `obtain` can return as it is.
  static constexpr std::uint64_t kReady = Slot::kUsed | Slot::kLive | Slot::kChanged;

  std::size_t homeOf(std::uint32_t hash) const { return (hash * scatter_ >> 32) & mask_; }
  Slot& slotAt(std::size_t index) const { return *reinterpret_cast<Slot*>(slots_ + index * ops_.stride); }
  void* valueOf(Slot& slot) const { return reinterpret_cast<char*>(&slot) + ops_.offset; }

  std::int64_t scopeOf(const Slot& slot) const {
    return ops_.isScoped ? load<std::int64_t>(reinterpret_cast<const char*>(&slot + 1)) : 0;
  }
  CurrentKey keyOf(const Slot& slot) const;

  void* obtainSlowly(std::size_t from);
  void* obtainSlowly(const CurrentKey& key, std::size_t from);
  bool holds(const Slot& slot, const CurrentKey& key) const;
  /// The slot that holds `key`, or the free one where it belongs, searching `from` a point in its probe sequence.
  std::size_t probe(const CurrentKey& key, std::size_t from) const;
  /// The slot of `key`, with a value.
  std::size_t claim(const CurrentKey& key, std::size_t from);
  void markChanged(std::size_t index);
  void eraseValue(Slot& slot);
  void freeKey(const Slot& slot);
  /// Makes room for `keys` keys, and drops the erased slots that no checkpoint still has to hear of.
  void rehash(std::size_t keys);
  /// Drops those slots in place, and moves the others to where they belong now. `capacity` is what the table had.
  void purge(std::size_t capacity);
  void moveSlot(Slot& from, std::size_t to);
  void visitLive(const std::function<void(std::size_t index)>& visit) const;

  char* slots_;
  std::size_t mask_ = 0;
  /// Differs between tasks, so that keys which come in the slot order of other tables do not pile up in this one.
  std::uint64_t scatter_ = 0x9E3779B97F4A7C15;
  std::uint32_t scopeHash_ = 0;
  const CurrentKey* key_;
  ValueOps ops_;
  std::size_t used_ = 0;
  std::size_t live_ = 0;
  std::size_t longKeys_ = 0;
  mutable int iterations_ = 0;
  std::vector<std::shared_ptr<const StreamInfo>> keyInfos_;

  bool tracksChanges_ = false;
  std::vector<std::uint32_t> changed_;
  std::uint64_t rehashes_ = 0;
  std::optional<std::chrono::steady_clock::time_point> sparseSince_;
};

}  // namespace millrace::detail
