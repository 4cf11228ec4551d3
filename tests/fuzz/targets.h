#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::fuzz {

/// Something that the engine parses itself. `parse` takes any bytes, and returns whether they were valid. It must never
/// crash, hang, or throw.
struct Target {
  bool (*parse)(std::string_view bytes);
  /// Valid inputs to start from.
  std::vector<std::string> (*seeds)();
};

/// `batches`, `snapshots`, `packages` and `records`.
const std::map<std::string, Target>& targets();

}  // namespace millrace::fuzz
