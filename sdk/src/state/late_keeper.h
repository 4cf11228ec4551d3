#pragma once

#include <string>
#include <vector>

#include "storage/piece_store.h"

namespace millrace {

/// Stores the late tuples of one task that nothing reads, as lines in numbered objects. Each checkpoint says which
/// objects count, so that a tuple is kept once whatever restarts there are.
class LateKeeper {
 public:
  LateKeeper(PieceStore& store, std::uint32_t attempt, std::uint32_t task, const pb::TaskSnapshot& restored);

  /// Throws past `limits::kKeptLateBytes`.
  void keep(std::string_view line);
  /// Makes all lines durable.
  void flush();
  void describe(pb::TaskSnapshot& snapshot) const;

 private:
  PieceStore& store_;
  std::vector<pb::LateObjects> objects_;
  std::uint64_t bytes_ = 0;
  std::string unstored_;
};

}  // namespace millrace
