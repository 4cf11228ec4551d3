#include "state/task_state.h"

#include <algorithm>

#include "state/checkpoint_share.h"

namespace millrace {
namespace {

std::optional<pb::StateSnapshot> findState(const pb::TaskSnapshot& snapshot, const std::string& name) {
  std::optional<pb::StateSnapshot> found;
  pb::StateSnapshot scratch;
  forEachState(snapshot, scratch, [&](const pb::StateSnapshot& state) {
    if (state.name() == name) found = state;
  });
  return found;
}

}  // namespace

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

void TaskState::restore(const Inheritance& inheritance, const Load& load) {
  for (State& state : states_) {
    if (const std::optional<pb::StateSnapshot> stored = findState(inheritance.snapshot(), state.declared.name))
      restoreOwn(state, *stored, load);
    if (!inheritance.former().empty()) inherit(state, inheritance, load);
  }
}

void TaskState::restoreOwn(State& state, const pb::StateSnapshot& stored, const Load& load) {
  if (state.journal) state.journal->reserve(stored.keys());
  for (const pb::Piece& piece : stored.pieces()) {
    const std::string bytes = load(piece);
    if (state.journal) {
      state.journal->readPiece(bytes);
      continue;
    }
    detail::ByteReader in(bytes);
    state.declared.codec.read(in, state.declared.target);
    if (in.remaining() > 0) detail::throwDamagedState();
  }
  if (state.journal && state.journal->keys() != stored.keys()) detail::throwDamagedState();
}

void TaskState::inherit(State& state, const Inheritance& inheritance, const Load& load) {
  std::vector<std::pair<const pb::TaskSnapshot*, pb::StateSnapshot>> sources;
  std::uint64_t keys = 0;
  for (const pb::TaskSnapshot* former : inheritance.former()) {
    const std::optional<pb::StateSnapshot> stored = findState(*former, state.declared.name);
    if (!stored) continue;
    keys += stored->keys();
    if ((!state.journal && !inheritance.isAllInFirst()) || inheritance.mayHaveKeys(*former))
      sources.emplace_back(former, *stored);
  }
  if (state.journal && !sources.empty()) state.journal->reserve(keys / inheritance.count());
  for (const auto& [former, stored] : sources) {
    if (!state.journal && inheritance.isAllInFirst()) return restoreOwn(state, stored, load);
    for (const pb::Piece& piece : stored.pieces()) {
      const std::string bytes = load(piece);
      detail::ByteReader in(bytes);
      if (state.journal) {
        state.journal->adoptPiece(bytes, std::bind_front(&Inheritance::ownsKey, &inheritance));
      } else if (state.declared.handOver) {
        state.declared.handOver(in, inheritance.describe(*former));
      }
    }
  }
}

}  // namespace millrace
