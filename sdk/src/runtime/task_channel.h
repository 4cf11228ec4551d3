#pragma once

#include <millrace/stream_channel.h>

#include <deque>
#include <functional>

#include "runtime/out_stream.h"

namespace millrace {

/// A running task's streams.
class TaskChannel final : public StreamChannel {
 public:
  TaskChannel(const pb::UnitPlan& plan, TaskId task, Tracker& tracker, ChainCommons& chain,
              std::function<void()> onEmitEnd);

  std::deque<OutStream>& streams() { return streams_; }

  /// `when` completes "cannot emit ...". Null opens the streams.
  void close(const char* when) {
    closedWhen_ = when;
    update();
  }
  /// Runs `action` with the streams open, whatever they are otherwise.
  template <class Action>
  void reopenFor(Action action) {
    const char* const closedWhen = closedWhen_;
    if (closedWhen != nullptr) close(nullptr);
    action();
    if (closedWhen != nullptr) close(closedWhen);
  }
  template <class Action>
  void closeFor(const char* when, Action action) {
    const char* const closedWhen = closedWhen_;
    close(when);
    action();
    close(closedWhen);
  }
  /// After the tracker has begun or ceased to anchor.
  void update() {
    for (OutStream* stream : all_) stream->update(closedWhen_);
  }

  /// In this attempt. For any thread.
  std::uint64_t emitted() const {
    std::uint64_t total = 0;
    for (const OutStream* stream : all_) total += stream->emitted();
    return total;
  }

  Stream& stream(std::string_view name) override;
  void emitEnd() override { onEmitEnd_(); }
  void emitWatermark(Timestamp watermark) override;
  void ack(const Tuple& tuple) override { tracker_.answer(tuple, true); }
  void fail(const Tuple& tuple) override { tracker_.answer(tuple, false); }

 private:
  void connect(const std::type_info* unitClass, std::string_view unit, std::string_view stream) override;

  const pb::UnitPlan& plan_;
  Tracker& tracker_;
  ChainCommons& chain_;
  std::function<void()> onEmitEnd_;
  std::deque<OutStream> streams_;
  /// Faster to walk than the deque.
  std::vector<OutStream*> all_;
  const char* closedWhen_ = nullptr;
};

}  // namespace millrace
