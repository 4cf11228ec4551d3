#pragma once

#include <cstdint>
#include <string>

#include "base/file.h"

namespace millrace {

struct SlaveIdentity {
  /// The same at every start from one directory.
  std::string id;
  /// Higher at every start.
  std::uint64_t incarnation = 0;
};

SlaveIdentity beginIncarnation(const fs::path& directory);

}  // namespace millrace
