#pragma once

#include "storage/state_directory.h"

namespace millrace {

/// A savepoint is laid out as a state directory is, and a run that starts from it works on a copy.
class Savepoint {
 public:
  /// Throws unless `plan` can start from it with the `dropped` units empty. It may also be a stopped run's state
  /// directory.
  Savepoint(fs::path path, const pb::Plan& plan, const std::vector<std::string>& dropped);

  const pb::SavedRun& saved() const { return saved_; }
  fs::path pathOf(const std::string& piece) const { return StateDirectory::piecesIn(path_) / piece; }

  /// Fills an empty state directory.
  void copyTo(StateDirectory& directory) const;

 private:
  fs::path path_;
  pb::SavedRun saved_;
};

}  // namespace millrace
