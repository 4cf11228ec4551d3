#pragma once

#include <millrace/error.h>

#include <functional>
#include <string>

#include "base/clock.h"

namespace millrace {

/// The storage cannot be reached. Unlike a refusal, this may pass.
class StorageOutage : public Error {
 public:
  using Error::Error;
};

/// How a user of the storage waits out its outages.
struct Patience {
  /// For each request.
  Duration limit = Duration::max();
  std::function<bool()> isCancelled = [] { return false; };
  /// Is told when an outage has lasted a moment, and when that one is over.
  std::function<void(const std::string&)> tell = [](const std::string& /*news*/) {};

  /// Repeats `request` while it throws `StorageOutage`, after random waits that double.
  void retry(const std::function<void()>& request) const;
};

}  // namespace millrace
