#pragma once

#include <millrace/detail/packing.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

// The part of `emit` that is compiled into the user's code, where the types of the values are known.
//
// A record in a batch is: a size byte, the index of the edge at the receiver (1 byte), the key's hash if the receiver
// has keyed state (4 bytes), the real size if the size byte is kLongRecord (4 bytes), then the packed values. A tuple
// that is tracked for acks has kTracked set in its edge byte, and its anchors as one more value.
namespace millrace::detail {

inline constexpr std::size_t kLongRecord = 255;
inline constexpr std::size_t kTracked = 0x80;
inline constexpr unsigned kKeyGroupBits = 10;

inline std::uint32_t keyGroupOf(std::uint32_t hash) { return hash >> (32 - kKeyGroupBits); }
inline std::uint32_t ownerOf(std::uint32_t keyGroup, std::uint32_t tasks) { return keyGroup * tasks >> kKeyGroupBits; }

/// Whether equal values of this type have equal bytes. Zero has two forms as a double, within a list or map too.
inline bool isCanonical(ValueType type) { return type != ValueType::Double && type < ValueType::List; }

[[gnu::const]] std::uint32_t hashWord(std::uint64_t word) noexcept;
[[gnu::pure]] std::uint32_t hashBytes(const char* data, std::size_t size) noexcept;

/// The hash of a key that is one value with `isCanonical(value.type)`.
[[gnu::always_inline]] inline std::uint32_t hashValue(const ValueView& value) {
  return value.isScalar() ? hashWord(value.word) : hashBytes(value.data, value.word);
}

/// The open batch from one task to another.
struct BatchCursor {
  /// The end of the finished records. Another thread may send everything before it.
  std::atomic<char*> position{nullptr};
  char* limit = nullptr;
  /// Whether the flusher is looking after this batch.
  std::atomic<bool> watched{false};

  void requestFlush();
  /// After a long record: lets go of a buffer that was made for it alone.
  void releaseOversized();
};

/// One edge, as one sending task sees it.
struct Route {
  static constexpr std::size_t kNoKey = SIZE_MAX;

  BatchCursor* const* targets = nullptr;
  std::uint32_t targetCount = 0;
  std::uint32_t nextTarget = 0;
  /// The key's field, if the key is one field and its hash is needed.
  std::size_t soleKey = kNoKey;
  /// The id of the first target, where they are all the tasks of a unit.
  int firstTask = 0;
  /// 0 unless the receiver has keyed state.
  std::size_t hashSize = 0;
  std::uint8_t edgeAtReceiver = 0;
  bool byKey = false;

  /// Any target will do, so one that is behind may be passed over.
  bool leans = false;

  std::uint32_t choose(std::uint32_t hash) {
    if (byKey) return ownerOf(keyGroupOf(hash), targetCount);
    const std::uint32_t turn = nextTarget;
    nextTarget = turn + 1 == targetCount ? 0 : turn + 1;
    return turn;
  }
  /// At least `targetCount` if the task is no target.
  std::uint32_t targetOfTask(int task) const {
    return static_cast<std::uint32_t>(task) - static_cast<std::uint32_t>(firstTask);
  }

  /// `size` is the packed size of `values`.
  template <std::size_t Extent>
  [[gnu::always_inline]] void write(std::uint32_t target, std::span<const ValueView, Extent> values, std::size_t size,
                                    std::uint32_t hash, bool isTracked) {
    BatchCursor* batch = targets[target];
    const bool isLong = size >= kLongRecord;
    // The hash is always written, and then perhaps written over.
    const std::size_t recordSize = 2 + 4 + (isLong ? 4 : 0) + size;
    char* out = batch->position.load(std::memory_order_relaxed);
    if (static_cast<std::size_t>(batch->limit - out) < recordSize) [[unlikely]] {
      batch = makeRoom(target, recordSize);
      out = batch->position.load(std::memory_order_relaxed);
    }
    const std::size_t edge = edgeAtReceiver | (isTracked ? kTracked : 0);
    out = store(out, static_cast<std::uint16_t>((isLong ? kLongRecord : size) | edge << 8));
    store(out, hash);
    out += hashSize;
    if (isLong) out = store(out, static_cast<std::uint32_t>(size));
#pragma GCC unroll 32
    for (const ValueView& value : values) out = pack(out, value);
    batch->position.store(out, std::memory_order_release);
    // Publish first, look second: the flusher gives up a batch in the opposite order.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (!batch->watched.load(std::memory_order_relaxed)) [[unlikely]] {
      batch->requestFlush();
    }
    if (isLong) batch->releaseOversized();
  }

 private:
  /// Returns the target's batch, or another's if it `leans`, with room for `size` bytes; after waiting if need be.
  BatchCursor* makeRoom(std::uint32_t target, std::size_t size);
};

}  // namespace millrace::detail
