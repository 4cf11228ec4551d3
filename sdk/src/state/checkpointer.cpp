#include "state/checkpointer.h"

#include <algorithm>

#include "base/fail.h"
#include "control/failure.h"
#include "state/checkpoint_share.h"
#include "storage/seal.h"

namespace millrace {
namespace {

/// A whole state of up to this size travels within the checkpoint's description, and needs no object.
constexpr std::size_t kInlineBytes = 4096;
/// Stands for the state in the name of a bundle.
constexpr std::size_t kBundleState = 999999;

}  // namespace

Checkpointer::Checkpointer(PieceStore& store, std::uint32_t attempt, std::size_t chains, const pb::Checkpoint& restored,
                           bool hasThread, Listener listener)
    : store_(store), attempt_(attempt), chains_(chains), listener_(std::move(listener)) {
  if (hasThread) background_.emplace();
  newest_.set_id(restored.id());
  for (const pb::TaskSnapshot& task : restored.tasks()) {
    pb::StateSnapshot scratch;
    forEachState(task, scratch, [&](const auto& state) { states_[{task.unit(), task.index(), state.name()}] = state; });
  }
}

void Checkpointer::submit(pb::Checkpoint share, std::vector<TaskCapture> tasks) {
  Background::Job job = [this, share = std::move(share), tasks = std::move(tasks)] {
    try {
      if (!failed_) store(share, tasks);
    } catch (const std::exception& error) {
      failed_ = true;
      listener_.onFailure(
          makeFailure(pb::Failure::LOSS, fmt::format("cannot store checkpoint {}: {}", share.id(), error.what())));
    }
    return nullptr;
  };
  background_ ? background_->post(std::move(job)) : void(job());
}

void Checkpointer::store(pb::Checkpoint share, const std::vector<TaskCapture>& tasks) {
  if (sharesIn_ == 0) underWay_ = emptyCheckpoint(share.id());
  for (const TaskCapture& task : tasks) {
    pb::TaskSnapshot& snapshot = *share.add_tasks() = task.snapshot;
    for (std::size_t index = 0; index < task.states.size(); ++index) {
      const StateCapture& capture = task.states[index];
      pb::StateSnapshot& state = states_[{snapshot.unit(), snapshot.index(), capture.name}];
      share.set_bytes(share.bytes() + extend(state, capture, pieceObject(share.id(), attempt_, task.task, index)));
      statesUnderWay_.emplace_back(underWay_.tasks_size() + share.tasks_size() - 1, state);
    }
  }

  addShare(underWay_, share);
  if (++sharesIn_ < chains_) return;
  sharesIn_ = 0;
  if (bundles_) bundle(pieceObject(share.id(), attempt_, tasks.front().task, kBundleState));
  for (const auto& [task, state] : std::exchange(statesUnderWay_, {}))
    underWay_.mutable_tasks(task)->add_states(state.SerializeAsString());
  {
    const std::lock_guard lock(mutex_);
    newest_ = std::move(underWay_);
  }
  listener_.onStored();
}

void Checkpointer::bundle(const std::string& object) {
  // Smaller than its own description.
  constexpr std::size_t kTinyBytes = 32;
  std::vector<pb::Piece*> pieces;
  std::string bytes;
  for (auto& [task, state] : statesUnderWay_) {
    for (pb::Piece& piece : *state.mutable_pieces()) {
      if (piece.contents().size() > kTinyBytes) pieces.push_back(&piece);
    }
  }
  // Tasks come in any order, and equal states should give an equal bundle.
  std::ranges::sort(pieces, {}, &pb::Piece::checksum);
  for (pb::Piece* piece : pieces) {
    piece->set_offset(bytes.size());
    bytes += std::exchange(*piece->mutable_contents(), {});
  }
  if (bytes != lastBundle_ && !bytes.empty()) store_.put(lastBundleName_ = object, bytes);
  lastBundle_ = std::move(bytes);
  for (pb::Piece* piece : pieces) piece->set_object(lastBundleName_);
}

std::uint64_t Checkpointer::extend(pb::StateSnapshot& state, const StateCapture& capture, const std::string& object) {
  state.set_name(capture.name);
  state.set_keys(capture.keys);
  if (!capture.piece) return 0;
  const std::string_view bytes = capture.piece->bytes();
  const std::uint64_t checksum = checksumOf(bytes);
  auto& pieces = *state.mutable_pieces();
  const bool isUnchanged = capture.retires == 1 && pieces.size() == 1 && pieces[0].size() == bytes.size() &&
                           pieces[0].checksum() == checksum;
  if (isUnchanged) return 0;
  pieces.DeleteSubrange(0, std::min(static_cast<int>(capture.retires), pieces.size()));
  pb::Piece& piece = *pieces.Add();
  piece.set_size(bytes.size());
  piece.set_checksum(checksum);
  if (pieces.size() == 1 && bytes.size() <= kInlineBytes) {
    piece.set_contents(std::string(bytes));
  } else {
    piece.set_object(object);
    store_.put(object, bytes);
  }
  return bytes.size();
}

pb::Checkpoint Checkpointer::newest(std::uint64_t published) const {
  const std::lock_guard lock(mutex_);
  if (newest_.id() > published) return newest_;
  pb::Checkpoint bare;
  bare.set_id(newest_.id());
  return bare;
}

std::string Checkpointer::load(const pb::Piece& piece) const {
  std::string bytes = piece.contents();
  if (piece.has_offset()) {
    const std::lock_guard lock(loadingMutex_);
    std::string& whole = loadedBundles_[piece.object()];
    if (whole.empty()) whole = store_.get(piece.object());
    bytes = whole.substr(std::min<std::uint64_t>(piece.offset(), whole.size()), piece.size());
  } else if (!piece.object().empty()) {
    bytes = store_.get(piece.object());
  }
  if (bytes.size() == piece.size() && checksumOf(bytes) == piece.checksum()) return bytes;
  fail("its piece '{}' is damaged: the checksum is wrong", piece.object());
}

}  // namespace millrace
