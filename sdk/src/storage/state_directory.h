#pragma once

#include <optional>
#include <string>

#include "base/file.h"
#include "proto/run.pb.h"
#include "storage/piece_store.h"

namespace millrace {

/// Without settings, which may hold secrets: a run that resumes brings its own.
pb::SavedRun savedRunOf(const std::string& owner, const pb::Plan& plan, const pb::RunRecord& record,
                        const std::optional<pb::Discoveries>& discoveries);
/// The names of the objects that it needs, in order.
std::vector<std::string> piecesOf(const pb::SavedRun& saved);

/// A directory that holds all that a run needs to be resumed: the file `state`, whose replacement publishes a
/// checkpoint, and the folder `pieces`. One run at a time holds it.
class StateDirectory {
 public:
  /// Makes it if need be. Without `durable` nothing is synced.
  explicit StateDirectory(fs::path path, bool durable = true);

  static fs::path piecesIn(const fs::path& path) { return path / "pieces"; }
  const fs::path& path() const { return path_; }

  std::optional<pb::SavedRun> load() const;
  /// Makes `saved` what it holds. Its pieces must be there.
  void save(const pb::SavedRun& saved);
  /// Also removes the pieces that are no longer needed.
  void save(const std::string& owner, const pb::Plan& plan, const pb::RunRecord& record,
            const std::optional<pb::Discoveries>& discoveries);

 private:
  fs::path path_;
  bool durable_;
  File lock_;
};

}  // namespace millrace
