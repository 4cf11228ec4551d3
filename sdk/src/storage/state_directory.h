#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "proto/run.pb.h"
#include "storage/piece_store.h"

namespace millrace {

/// A directory that holds all that a run needs to be resumed: the file `state`, whose replacement publishes a
/// checkpoint, and the folder `pieces`. One run at a time holds it.
class StateDirectory {
 public:
  /// Makes it if need be. Without `durable` nothing is synced.
  explicit StateDirectory(fs::path path, bool durable = true);

  static fs::path piecesIn(const fs::path& path) { return path / "pieces"; }
  const fs::path& path() const { return path_; }

  std::optional<pb::SavedRun> load() const;
  /// Also removes the pieces that are no longer needed.
  void save(const std::string& owner, const pb::Plan& plan, const pb::RunRecord& record,
            const std::optional<pb::Discoveries>& discoveries);

 private:
  fs::path path_;
  bool durable_;
  File lock_;
};

}  // namespace millrace
