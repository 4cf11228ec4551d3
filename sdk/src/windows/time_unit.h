#pragma once

#include <millrace/unit.h>

#include <memory>
#include <span>
#include <vector>

namespace millrace {

/// What windows, joins and deduplication share.
class TimeUnit : public IOutput {
 protected:
  using Views = std::span<const detail::ValueView>;

  /// To the default stream.
  void emit(Views values) { channel().emit(Tuple(*anyStream_, values)); }
  /// Sends `values` to the late stream, or has `tuple` kept.
  void passLate(const Tuple& tuple, Views values);

 private:
  const std::shared_ptr<const StreamInfo> anyStream_ = std::make_shared<StreamInfo>();
};

}  // namespace millrace
