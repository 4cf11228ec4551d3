#pragma once

#include <millrace/state_declarer.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/checkpoint.pb.h"
#include "state/inheritance.h"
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
  /// Returns a piece's verified bytes.
  using Load = std::function<std::string(const pb::Piece&)>;
  /// State that the checkpoint lacks is new in this version of the unit, and stays as it was constructed.
  void restore(const Inheritance& inheritance, const Load& load);

 private:
  struct State {
    StateDeclarer::Entry declared;
    std::optional<KeyedJournal> journal;
  };

  static void restoreOwn(State& state, const pb::StateSnapshot& stored, const Load& load);
  static void inherit(State& state, const Inheritance& inheritance, const Load& load);

  std::vector<State> states_;
};

}  // namespace millrace
