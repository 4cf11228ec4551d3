#include "storage/state_directory.h"

#include <sys/file.h>

#include <set>

#include "base/fail.h"
#include "base/text.h"
#include "state/checkpoint_share.h"
#include "storage/seal.h"

namespace millrace {
namespace {

constexpr const char* kDraft = "state.new";

File lock(const fs::path& path) {
  makeDirectories(StateDirectory::piecesIn(path));
  File file(path / "lock", O_RDWR | O_CREAT);
  if (::flock(file.fd(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) fail("the state directory '{}' is in use by another run", path.string());
  failWithErrno("cannot lock the state directory '{}'", path.string());
}

std::optional<pb::SavedRun> loadFrom(const fs::path& path) {
  const fs::path file = StateDirectory::stateIn(path);
  if (!fs::exists(file)) {
    if (listDirectory(StateDirectory::piecesIn(path)).empty()) return std::nullopt;
    fail("the state directory '{}' is damaged: it has pieces of checkpoints, but no file 'state'", path.string());
  }
  pb::SavedRun saved;
  unseal(readFile(file), saved, fmt::format("the checkpoint file '{}'", file.string()));
  return saved;
}

}  // namespace

StateDirectory::StateDirectory(fs::path path, bool durable)
    : path_(std::move(path)), durable_(durable), lock_(lock(path_)) {
  // An earlier master that has passed its fence can then no longer publish its draft.
  for (const fs::path& file : listDirectory(path_)) {
    if (file.filename().string().starts_with(kDraft)) discard(file);
  }
}

StateDirectory StateDirectory::takeOver(const fs::path& path, const std::string& owner) {
  const std::optional<pb::SavedRun> saved = loadFrom(path);
  if (!saved || saved->owner() != owner)
    fail("the state directory '{}' was emptied, or used by another run, or is not shared by all masters",
         path.string());
  discard(path / "lock");
  return StateDirectory(path);
}

std::optional<pb::SavedRun> StateDirectory::load() const { return loadFrom(path_); }

pb::SavedRun savedRunOf(const std::string& owner, const pb::Plan& plan, const pb::RunRecord& record,
                        const std::optional<pb::Discoveries>& discoveries) {
  pb::SavedRun saved;
  saved.set_owner(owner);
  *saved.mutable_plan() = plan;
  saved.mutable_plan()->clear_config();
  for (pb::UnitPlan& unit : *saved.mutable_plan()->mutable_units()) unit.clear_config();
  *saved.mutable_record() = record;
  saved.mutable_record()->mutable_change()->clear_other();
  if (!record.adapting()) saved.mutable_record()->clear_change();
  if (discoveries) *saved.mutable_discoveries() = *discoveries;
  return saved;
}

std::vector<std::string> piecesOf(const pb::SavedRun& saved) {
  std::vector<std::string> objects;
  std::set<std::string> seen;
  pb::StateSnapshot scratch;
  for (const pb::TaskSnapshot& task : saved.record().checkpoint().tasks()) {
    forEachState(task, scratch, [&](const pb::StateSnapshot& state) {
      for (const pb::Piece& piece : state.pieces()) {
        if (piece.object().empty() || !seen.insert(piece.object()).second) continue;
        if (!isPieceObject(piece.object())) fail("the checkpoint is damaged: it names the piece '{}'", piece.object());
        objects.push_back(piece.object());
      }
    });
  }
  return objects;
}

void StateDirectory::save(const std::string& owner, const pb::Plan& plan, const pb::RunRecord& record,
                          const std::optional<pb::Discoveries>& discoveries) {
  save(savedRunOf(owner, plan, record, discoveries));
}

void StateDirectory::save(const pb::SavedRun& saved) {
  File draft(path_ / fmt::format("{}-{}", kDraft, randomHex(8)), O_WRONLY | O_CREAT | O_TRUNC);
  draft.write(seal(saved));
  if (durable_) draft.sync();
  if (fence_) fence_();
  if (::rename(draft.path().c_str(), stateIn(path_).c_str()) != 0)
    failWithErrno("cannot write '{}/state'", path_.string());
  if (durable_) syncDirectory(path_);
  PieceSweep(saved.record()).clean(piecesIn(path_));
}

}  // namespace millrace
