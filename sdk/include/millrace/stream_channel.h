#pragma once

#include <millrace/fields_declarer.h>
#include <millrace/stream.h>

#include <span>
#include <string>
#include <string_view>
#include <typeinfo>

namespace millrace {

/// A unit's way out: wired in `toOutput`, emitted to from `start` on. Use it only from the task's own callbacks.
class StreamChannel {
 public:
  StreamChannel(const StreamChannel&) = delete;
  StreamChannel& operator=(const StreamChannel&) = delete;

  /// Sends a stream to the topology's one unit of class `Output`, grouped by the stream's declared keys, or directly if
  /// it is a direct stream.
  template <class Output>
  void addOutputTo(std::string_view stream = kDefaultStream) {
    connect(&typeid(Output), {}, stream);
  }
  /// The same by the unit's name, for a class that serves as several units.
  void addOutputTo(std::string_view unit, std::string_view stream = kDefaultStream) { connect(nullptr, unit, stream); }

  /// These work on the default stream: see `Stream`.
  template <class... Values>
  [[gnu::always_inline]] void emit(const Values&... values) {
    defaultStream().emit(values...);
  }
  void emitValues(std::span<const Value> values) { defaultStream().emitValues(values); }
  template <class... Values>
  [[gnu::always_inline]] void emitDirect(int task, const Values&... values) {
    defaultStream().emitDirect(task, values...);
  }
  [[nodiscard]] Emission withId(const MessageId& id) { return defaultStream().withId(id); }
  template <class... Anchors>
  [[nodiscard]] Emission anchoredTo(const Anchors&... anchors) {
    return defaultStream().anchoredTo(anchors...);
  }
  [[nodiscard]] Emission unanchored() { return defaultStream().unanchored(); }

  /// A declared stream by name. The reference lasts as long as the task, so it can be kept from `start`.
  virtual Stream& stream(std::string_view name) = 0;

  /// Says that this task will emit nothing more, on any stream. An input is then not asked for tuples again,
  /// and ends once its messages are answered; it may still replay them from within `fail`.
  virtual void emitEnd() = 0;

  /// For an input whose `EventTime` names no field: no more tuples before this time are to come from the present split.
  virtual void emitWatermark(Timestamp watermark) = 0;

  /// For an output: says that it is done with a tuple that this task received, or that the tuple's messages must be
  /// replayed. Each tuple is answered once. To answer after `execute` has returned, keep `tuple.copy()` and override
  /// `acksManually`.
  virtual void ack(const Tuple& tuple) = 0;
  virtual void fail(const Tuple& tuple) = 0;

 protected:
  StreamChannel() = default;
  ~StreamChannel() = default;

  virtual void connect(const std::type_info* unitClass, std::string_view unit, std::string_view stream) = 0;

  Stream* defaultStream_ = nullptr;

 private:
  Stream& defaultStream() { return defaultStream_ != nullptr ? *defaultStream_ : stream(kDefaultStream); }
};

}  // namespace millrace
