#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "base/background.h"
#include "proto/worker.pb.h"
#include "state/task_state.h"
#include "storage/piece_store.h"
#include "topology/layout.h"

namespace millrace {

struct TaskCapture {
  TaskId task;
  /// Without its states.
  pb::TaskSnapshot snapshot;
  std::vector<StateCapture> states;
};

/// Stores what a worker's chains capture at a barrier, on a thread of its own, and puts together the worker's share of
/// the checkpoint. For any thread.
class Checkpointer {
 public:
  struct Listener {
    std::function<void()> onStored;
    std::function<void(pb::Failure)> onFailure;
  };

  /// `restored` is the share that the worker starts from. Without a thread, `submit` does the work.
  Checkpointer(PieceStore& store, std::uint32_t attempt, std::size_t chains, const pb::Checkpoint& restored,
               bool hasThread, Listener listener);

  /// Before the first `submit`: keeps all but the tiniest states out of the master's store, in one object for each
  /// checkpoint.
  void bundleSmallStates() { bundles_ = true; }

  /// `share` is the chain's, without its tasks.
  void submit(pb::Checkpoint share, std::vector<TaskCapture> tasks);

  /// The newest whole share. Its tasks are left out if it is no newer than `published`.
  pb::Checkpoint newest(std::uint64_t published) const;

  /// A piece's bytes. Throws unless they are what was stored.
  std::string load(const pb::Piece& piece) const;

 private:
  void store(pb::Checkpoint share, const std::vector<TaskCapture>& tasks);
  void bundle(const std::string& object);
  /// Returns the number of bytes that it stored.
  std::uint64_t extend(pb::StateSnapshot& state, const StateCapture& capture, const std::string& object);

  PieceStore& store_;
  const std::uint32_t attempt_;
  const std::size_t chains_;
  const Listener listener_;

  // Only for the background thread.
  std::map<std::tuple<std::string, std::uint32_t, std::string>, pb::StateSnapshot> states_;
  pb::Checkpoint underWay_;
  /// With the places of their tasks in that.
  std::vector<std::pair<int, pb::StateSnapshot>> statesUnderWay_;
  std::size_t sharesIn_ = 0;
  bool failed_ = false;
  bool bundles_ = false;
  std::string lastBundle_;
  std::string lastBundleName_;

  mutable std::mutex mutex_;
  pb::Checkpoint newest_;
  mutable std::mutex loadingMutex_;
  mutable std::map<std::string, std::string> loadedBundles_;
  std::optional<Background> background_;
};

}  // namespace millrace
