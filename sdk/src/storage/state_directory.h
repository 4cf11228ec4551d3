#pragma once

#include <functional>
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
  /// Takes it from an earlier master of the run `owner`, which may only be paused. Throws if it is another run's.
  static StateDirectory takeOver(const fs::path& path, const std::string& owner);

  static fs::path piecesIn(const fs::path& path) { return path / "pieces"; }
  static fs::path stateIn(const fs::path& path) { return path / "state"; }
  const fs::path& path() const { return path_; }

  /// `fence` is called just before each save takes effect, and throws if another master may have taken over.
  void setFence(std::function<void()> fence) { fence_ = std::move(fence); }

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
  std::function<void()> fence_;
};

}  // namespace millrace
