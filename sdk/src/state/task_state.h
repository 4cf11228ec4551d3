#pragma once

#include <millrace/state_declarer.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/checkpoint.pb.h"
#include "state/keyed_journal.h"

namespace millrace {

/// What one state hands over at a barrier, to be stored by another thread.
struct StateCapture {
  std::string name;
  /// Null if nothing has changed.
  std::shared_ptr<detail::ByteWriter> piece;
  /// How many of the oldest stored pieces this one makes needless.
  std::size_t retires = 0;
  std::uint64_t keys = 0;
};

/// The declared state of one task. It points into the unit, and must not outlive it.
class TaskState {
 public:
  /// `seed` tells this task from others.
  TaskState(const StateDeclarer& declared, std::uint64_t seed, bool isCheckpointed);

  bool hasKeyedState() const;

  std::vector<StateCapture> capture();
  /// Lets the tables give memory back.
  void trim();
  /// `load` returns a piece's verified bytes.
  void restore(const pb::TaskSnapshot& snapshot, const std::function<std::string(const pb::Piece&)>& load);

 private:
  struct State {
    StateDeclarer::Entry declared;
    std::optional<KeyedJournal> journal;
  };

  std::vector<State> states_;
};

}  // namespace millrace
