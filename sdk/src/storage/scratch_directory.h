#pragma once

#include "base/file.h"

namespace millrace {

/// A private directory under `$TMPDIR` that goes with this object. Making one also removes those that killed processes
/// of this user have left.
class ScratchDirectory {
 public:
  ScratchDirectory();
  /// Takes over the one that this process had before it executed its program anew.
  explicit ScratchDirectory(fs::path path);
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { discard(path()); }

  const fs::path& path() const { return held_.path(); }

 private:
  File held_;
};

}  // namespace millrace
