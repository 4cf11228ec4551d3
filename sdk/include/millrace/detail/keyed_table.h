#pragma once

#include <millrace/detail/byte_stream.h>
#include <millrace/tuple.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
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

/// How a table handles the values of one type.
struct ValueOps {
  std::size_t offset;
  std::size_t stride;
  void (*construct)(void* at);
  /// Null where copying the bytes moves a value, and nothing is needed to destroy it.
  void (*moveAndDestroy)(void* from, void* to);
  void (*destroy)(void* at);
};

struct ValueCodec {
  void (*write)(ByteWriter& out, void* value);
  void (*read)(ByteReader& in, void* value);
};

/// An open-addressing hash table from a task's current key to one value. The engine prefetches its slots.
class KeyedTable {
 public:
  /// Returns false to erase the entry.
  using Visitor = std::function<bool(const Tuple& key, void* value)>;

  explicit KeyedTable(const ValueOps& ops);
  KeyedTable(const KeyedTable&) = delete;
  KeyedTable& operator=(const KeyedTable&) = delete;
  ~KeyedTable();

  /// `key` must outlive every lookup. `keyInfos` name the key's fields on each incoming edge.
  void bind(const CurrentKey& key, std::vector<std::shared_ptr<const StreamInfo>> keyInfos);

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
  const void* find() const;
  void erase();

  void forEach(const std::function<void(const Tuple& key, const void* value)>& visit) const;
  void updateEach(const Visitor& visit);
  std::size_t size() const { return live_; }

  [[gnu::always_inline]] void prefetch(std::uint32_t hash) const {
    __builtin_prefetch(&slotAt(homeOf(hash)), 1);
    // GCC deletes a loop that does nothing but prefetch.
    asm volatile("");
  }

 private:
  friend class millrace::KeyedJournal;

  /// A slot that `obtain` can return as it is.
  static constexpr std::uint64_t kReady = Slot::kUsed | Slot::kLive | Slot::kChanged;

  std::size_t homeOf(std::uint32_t hash) const { return (hash * scatter_ >> 32) & mask_; }
  Slot& slotAt(std::size_t index) const { return *reinterpret_cast<Slot*>(slots_ + index * ops_.stride); }
  void* valueOf(Slot& slot) const { return reinterpret_cast<char*>(&slot) + ops_.offset; }

  const CurrentKey& currentKey() const;
  void* obtainSlowly(std::size_t from);
  /// The slot that holds `key`, or the free one where it belongs, searching `from` a point in its probe sequence.
  std::size_t probe(const CurrentKey& key, std::size_t from) const;
  /// The slot of `key`, with a value.
  std::size_t claim(const CurrentKey& key, std::size_t from);
  void markChanged(std::size_t index);
  void eraseValue(Slot& slot);
  /// Makes room for `keys` keys, and drops the erased slots that no checkpoint still has to hear of.
  void rehash(std::size_t keys);
  void visitLive(const std::function<void(const Tuple& key, std::size_t index)>& visit) const;

  char* slots_;
  std::size_t mask_ = 0;
  /// Differs between tasks, so that keys which come in the slot order of other tables do not pile up in this one.
  std::uint64_t scatter_ = 0;
  const CurrentKey* key_;
  ValueOps ops_;
  std::size_t used_ = 0;
  std::size_t live_ = 0;
  mutable int iterations_ = 0;
  std::vector<std::shared_ptr<const StreamInfo>> keyInfos_;

  bool tracksChanges_ = false;
  std::vector<std::uint32_t> changed_;
  std::uint64_t rehashes_ = 0;
};

}  // namespace millrace::detail
