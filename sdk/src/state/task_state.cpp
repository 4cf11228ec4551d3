#include "state/task_state.h"

#include <algorithm>

#include "base/fail.h"

namespace millrace {

TaskState::TaskState(const StateDeclarer& declared, std::uint64_t seed, bool isCheckpointed) {
  for (const StateDeclarer::Entry& entry : declared.entries()) {
    State& state = states_.emplace_back(State{entry, std::nullopt});
    if (entry.kind != StateDeclarer::Kind::Keyed) continue;
    state.journal.emplace(*static_cast<detail::KeyedTable*>(entry.target), entry.codec, seed, isCheckpointed);
  }
}

bool TaskState::hasKeyedState() const {
  return std::ranges::any_of(states_, [](const State& state) { return state.journal.has_value(); });
}

std::vector<StateCapture> TaskState::capture() {
  std::vector<StateCapture> captures;
  for (State& state : states_) {
    StateCapture& capture = captures.emplace_back();
    capture.name = state.declared.name;
    auto piece = std::make_shared<detail::ByteWriter>();
    std::optional<std::size_t> retires = 1;
    if (state.journal) {
      retires = state.journal->writePiece(*piece);
      capture.keys = state.journal->keys();
    } else {
      state.declared.codec.write(*piece, state.declared.target);
    }
    if (retires) capture.piece = std::move(piece);
    capture.retires = retires.value_or(0);
  }
  return captures;
}

void TaskState::trim() {
  for (const State& state : states_) {
    if (state.journal) static_cast<detail::KeyedTable*>(state.declared.target)->trim();
  }
}

void TaskState::restore(const pb::TaskSnapshot& snapshot, const std::function<std::string(const pb::Piece&)>& load) {
  for (State& state : states_) {
    const auto stored = std::ranges::find(snapshot.states(), state.declared.name, &pb::StateSnapshot::name);
    if (stored == snapshot.states().end()) fail("the checkpoint has no state '{}'", state.declared.name);
    if (state.journal) state.journal->reserve(stored->keys());
    for (const pb::Piece& piece : stored->pieces()) {
      const std::string bytes = load(piece);
      if (state.journal) {
        state.journal->readPiece(bytes);
        continue;
      }
      detail::ByteReader in(bytes);
      state.declared.codec.read(in, state.declared.target);
      if (in.remaining() > 0) detail::throwDamagedState();
    }
    if (state.journal && state.journal->keys() != stored->keys()) detail::throwDamagedState();
  }
}

}  // namespace millrace
