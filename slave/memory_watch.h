#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/clock.h"

namespace millrace {

/// Measures workers' memory, each together with the processes that it has started. It needs no privilege, as a control
/// group would; and unlike a limit on address space, it does not count threads' unused stacks.
class MemoryWatch {
 public:
  static constexpr Duration kPeriod = 50ms;

  /// The resident bytes, without mapped files, of the session that `worker` leads.
  std::uint64_t bytesOf(int worker, Time now);

 private:
  void findSessions();

  /// The processes other than its leader.
  std::map<int, std::vector<int>> sessions_;
  Time nextSearch_;
};

}  // namespace millrace
