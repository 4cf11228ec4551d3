#include "storage/piece_store.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "base/fail.h"
#include "state/checkpoint_share.h"
#include "storage/seal.h"

namespace millrace {
namespace {

struct Origin {
  std::uint64_t checkpoint = 0;
  std::uint32_t attempt = 0;
};

std::optional<Origin> originOf(std::string_view name) {
  Origin origin;
  std::uint32_t task = 0;
  std::size_t state = 0;
  char dash = 0;
  std::istringstream{std::string(name)} >> origin.checkpoint >> dash >> origin.attempt >> dash >> task >> dash >> state;
  return name == pieceObject(origin.checkpoint, origin.attempt, task, state) ? std::optional(origin) : std::nullopt;
}

}  // namespace

std::string pieceObject(std::uint64_t checkpoint, std::uint32_t attempt, std::uint32_t task, std::size_t state) {
  return fmt::format("{}-{}-{}-{}", checkpoint, attempt, task, state);
}

bool isPieceObject(std::string_view name) { return originOf(name).has_value(); }

PieceSweep::PieceSweep(const pb::RunRecord& record) : published_(record.checkpoint().id()), attempt_(record.attempt()) {
  pb::StateSnapshot scratch;
  for (const pb::TaskSnapshot& task : record.checkpoint().tasks()) {
    forEachState(task, scratch, [&](const pb::StateSnapshot& state) {
      for (const pb::Piece& piece : state.pieces()) needed_.push_back(checksumOf(piece.object()));
    });
  }
  std::ranges::sort(needed_);
}

bool PieceSweep::isGarbage(const std::string& object) const {
  if (std::ranges::binary_search(needed_, checksumOf(object))) return false;
  const std::optional<Origin> origin = originOf(object);
  return origin && (origin->checkpoint <= published_ || origin->attempt < attempt_);
}

void PieceSweep::clean(const fs::path& directory) const {
  for (const fs::path& file : listDirectory(directory)) {
    if (isGarbage(file.filename())) discard(file);
  }
}

void DirectoryPieceStore::put(const std::string& object, std::string_view bytes) {
  if (makesDirectory_) makePrivateDirectory(directory_);
  // No checkpoint names the object until this has returned, so nobody reads half of it.
  File file(directory_ / object, O_WRONLY | O_CREAT | O_EXCL);
  try {
    file.write(bytes);
    if (!durable_) return;
    file.sync();
    syncDirectory(directory_);
  } catch (const Error&) {
    discard(file.path());
    throw;
  }
}

}  // namespace millrace
