#pragma once

#include <millrace/detail/arguments.h>
#include <millrace/detail/route.h>
#include <millrace/detail/shortcut.h>
#include <millrace/limits.h>
#include <millrace/metrics.h>
#include <millrace/tuple.h>
#include <millrace/value.h>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

namespace millrace {

/// What an input calls a tuple that it wants `ack` or `fail` for: a number, a string, or any other value.
using MessageId = Value;

namespace detail {

template <class... Values>
concept Fields = sizeof...(Values) > 0 && !(std::derived_from<Values, Tuple> || ...);

/// How one tuple is to be sent, beside its values.
struct Envelope {
  std::optional<int> task;
  const MessageId* id = nullptr;
  /// Whether the anchors are given, as `anchor` and `moreAnchors`, in place of the automatic one.
  bool isAnchored = false;
  const Tuple* anchor = nullptr;
  std::vector<const Tuple*> moreAnchors;
  std::vector<int>* receivers = nullptr;
};

}  // namespace detail

class Emission;

/// One of the streams that a task emits. Use it only from the task's own callbacks.
class Stream {
 public:
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Sends one tuple along every edge of the stream, and blocks while a receiver is behind. Takes `nullptr`, bool,
  /// integers, floating-point numbers, strings, `Bytes`, system-clock times, `Value`, protobuf messages, and optionals,
  /// containers and string-keyed maps of those. Throws `Error` for a wrong number of values, an oversized tuple, a
  /// direct stream, or after `emitEnd`. A failure downstream never surfaces here.
  template <class... Values>
    requires detail::Fields<Values...>
  [[gnu::always_inline]] void emit(const Values&... values) {
    send<false>(0, std::array{detail::Argument<Values>(values).view()...});
  }
  /// Passes on the values of a received tuple.
  void emit(const Tuple& tuple) { sendAny(tuple.views(), nullptr); }
  /// For a number of fields that is known only at run time.
  void emitValues(std::span<const Value> values) { sendValues(values, nullptr); }

  /// Sends one tuple of a direct stream to the task with that id. Throws unless that task reads the stream.
  template <class... Values>
    requires detail::Fields<Values...>
  [[gnu::always_inline]] void emitDirect(int task, const Values&... values) {
    send<true>(task, std::array{detail::Argument<Values>(values).view()...});
  }
  void emitDirect(int task, const Tuple& tuple) { sendDirect(task, tuple.views()); }

  /// For an input: `withId(7).emit(...)` is answered by `ack(7)` once the tuple and all that it gave rise to are acked,
  /// or else by `fail(7)`.
  [[nodiscard]] Emission withId(const MessageId& id);

  /// For an output: `anchoredTo(tuple).emit(...)` makes the new tuple part of the trees of the given ones, which must
  /// not be acked yet. Takes one or more tuples, or a container of `OwnedTuple`.
  template <class... Anchors>
  [[nodiscard]] Emission anchoredTo(const Anchors&... anchors);
  /// Emits outside any tree, though the unit anchors automatically.
  [[nodiscard]] Emission unanchored();

 protected:
  Stream() = default;
  ~Stream() = default;

  /// Handles every case, errors included. `envelope` may be null.
  virtual void sendAny(std::span<const detail::ValueView> values, detail::Envelope* envelope) = 0;

  template <bool Direct, std::size_t Count>
  [[gnu::always_inline]] bool sendInline(int task, std::span<const detail::ValueView, Count> values) {
    std::size_t size = 0;
    std::uint32_t hash = 0;
    const std::size_t fields = values.size();
#pragma GCC unroll 32
    for (std::size_t field = 0; field < fields; ++field) {
      size += detail::packedSize(values[field]);
      if (size >= detail::kLongRecord) return false;
      if (field != inlineRoute_.soleKey) continue;
      if (!detail::isCanonical(values[field].type)) return false;
      hash = detail::hashValue(values[field]);
    }
    const std::uint32_t target = Direct ? inlineRoute_.targetOfTask(task) : inlineRoute_.choose(hash);
    if (Direct && target >= inlineRoute_.targetCount) return false;
    inlineRoute_.write(target, values, size, hash, false);
    noteEmitted(values);
    return true;
  }

  /// The number of fields while `inlineRoute_` is all that a plain `emit`, or `emitDirect`, has to take; else 0.
  std::size_t inlineFields_ = 0;
  std::size_t inlineDirectFields_ = 0;
  /// The same for `shortcut_`.
  std::size_t shortcutFields_ = 0;
  detail::Route inlineRoute_;
  detail::Shortcut* shortcut_ = nullptr;
  Counter emitted_;
  /// The field with an input's event time, and the latest that it has held since the engine last looked.
  std::size_t timeField_ = SIZE_MAX;
  std::int64_t latestTime_ = INT64_MIN;

 private:
  friend class Emission;

  void sendValues(std::span<const Value> values, detail::Envelope* envelope);
  void sendDirect(int task, std::span<const detail::ValueView> values);

  template <bool Direct, std::size_t Count>
  [[gnu::always_inline]] void send(int task, const std::array<detail::ValueView, Count>& values) {
    if constexpr (Count <= 32) {
      if ((Direct ? inlineDirectFields_ : inlineFields_) == Count && sendInline<Direct>(task, std::span(values)))
        return;
    }
    const bool hasShortcut =
        !Direct && shortcutFields_ == Count && sizeOf(std::span(values)) <= limits::kTupleBytes / 2;
    if constexpr (Count > 1) {
      if (hasShortcut && shortcut_->tryToStage(std::span(values))) return noteEmitted(std::span(values));
    }
    // Only a copy escapes, so that the compiler keeps the original in registers.
    std::array<detail::ValueView, Count> copy;
#pragma GCC unroll 32
    for (std::size_t field = 0; field < Count; ++field)
      copy[field] = {values[field].type, values[field].word, values[field].data};
    if (hasShortcut && (timeField_ >= Count || copy[timeField_].type == ValueType::Timestamp) &&
        shortcut_->take(copy.data()))
      return noteEmitted(std::span(values));
    Direct ? sendDirect(task, copy) : sendAny(copy, nullptr);
  }

  template <std::size_t Count>
  [[gnu::always_inline]] static std::size_t sizeOf(std::span<const detail::ValueView, Count> values) {
    std::size_t size = 0;
#pragma GCC unroll 32
    for (const detail::ValueView& value : values) size += value.isScalar() ? 0 : value.word;
    return size;
  }

  /// Where no value is a timestamp, the compiler leaves only the count.
  template <std::size_t Count>
  [[gnu::always_inline]] void noteEmitted(std::span<const detail::ValueView, Count> values) {
    emitted_.add();
    const std::size_t fields = values.size();
#pragma GCC unroll 32
    for (std::size_t field = 0; field < fields; ++field) {
      if (values[field].type == ValueType::Timestamp && field == timeField_)
        latestTime_ = std::max(latestTime_, static_cast<std::int64_t>(values[field].word));
    }
  }
};

/// One `emit` with a message id or anchors. It refers to them, so use it within the same expression.
class Emission {
 public:
  /// Sends to this task, as `emitDirect` does.
  [[nodiscard]] Emission& to(int task) {
    envelope_.task = task;
    return *this;
  }

  /// Appends the ids of the tasks that get the tuple, which Storm's `emit` returns.
  [[nodiscard]] Emission& notingReceivers(std::vector<int>& tasks) {
    envelope_.receivers = &tasks;
    return *this;
  }

  template <class... Values>
    requires detail::Fields<Values...>
  void emit(const Values&... values) {
    stream_.sendAny(std::array{detail::Argument<Values>(values).view()...}, &envelope_);
  }
  void emit(const Tuple& tuple) { stream_.sendAny(tuple.views(), &envelope_); }
  void emitValues(std::span<const Value> values) { stream_.sendValues(values, &envelope_); }

  template <class... Values>
  void emitDirect(int task, const Values&... values) {
    to(task).emit(values...);
  }

 private:
  friend class Stream;
  explicit Emission(Stream& stream) : stream_(stream) {}

  void addAnchor(const Tuple& tuple) {
    if (envelope_.anchor != nullptr) return envelope_.moreAnchors.push_back(&tuple);
    envelope_.anchor = &tuple;
  }
  template <std::ranges::range Tuples>
  void addAnchor(const Tuples& tuples) {
    for (const Tuple& tuple : tuples) addAnchor(tuple);
  }

  Stream& stream_;
  detail::Envelope envelope_;
};

inline Emission Stream::withId(const MessageId& id) {
  Emission emission(*this);
  emission.envelope_.id = &id;
  return emission;
}

template <class... Anchors>
Emission Stream::anchoredTo(const Anchors&... anchors) {
  Emission emission(*this);
  emission.envelope_.isAnchored = true;
  (emission.addAnchor(anchors), ...);
  return emission;
}

inline Emission Stream::unanchored() { return anchoredTo(); }

}  // namespace millrace
