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

  /// Sends a stream to the topology's one unit of class `Output`, grouped by the stream's declared keys.
  template <class Output>
  void addOutputTo(std::string_view stream = kDefaultStream) {
    connect(&typeid(Output), {}, stream);
  }
  /// The same by the unit's name, for a class that serves as several units.
  void addOutputTo(std::string_view unit, std::string_view stream = kDefaultStream) { connect(nullptr, unit, stream); }

  /// Emits to the default stream: see `Stream::emit`.
  template <class... Values>
  [[gnu::always_inline]] void emit(const Values&... values) {
    defaultStream().emit(values...);
  }
  void emitValues(std::span<const Value> values) { defaultStream().emitValues(values); }

  /// A declared stream by name. The reference lasts as long as the task, so it can be kept from `start`.
  virtual Stream& stream(std::string_view name) = 0;

  /// Says that this task will emit nothing more, on any stream. An input is then not asked for tuples again.
  virtual void emitEnd() = 0;

 protected:
  StreamChannel() = default;
  ~StreamChannel() = default;

  virtual void connect(const std::type_info* unitClass, std::string_view unit, std::string_view stream) = 0;

  Stream* defaultStream_ = nullptr;

 private:
  Stream& defaultStream() { return defaultStream_ != nullptr ? *defaultStream_ : stream(kDefaultStream); }
};

}  // namespace millrace
