#pragma once

#include <array>
#include <csignal>

#include "base/descriptor.h"

namespace millrace {

/// Counts SIGINT and SIGTERM while it lives, and ignores SIGPIPE. At most one may exist.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// Readable after a signal, until `count` is called.
  int fd() const { return wakeup_.fd(); }
  int count() const;

 private:
  Wakeup wakeup_;
  std::array<struct sigaction, 3> previous_{};
};

}  // namespace millrace
