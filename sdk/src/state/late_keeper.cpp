#include "state/late_keeper.h"

#include <millrace/limits.h>

#include "base/fail.h"

namespace millrace {

LateKeeper::LateKeeper(PieceStore& store, std::uint32_t attempt, std::uint32_t task, const pb::TaskSnapshot& restored)
    : store_(store), objects_(restored.late().begin(), restored.late().end()) {
  for (const pb::LateObjects& earlier : objects_) bytes_ += earlier.bytes();
  objects_.emplace_back().set_attempt(attempt);
  objects_.back().set_task(task);
}

void LateKeeper::keep(std::string_view line) {
  constexpr std::size_t kObjectBytes = 8 << 20;
  bytes_ += line.size() + 1;
  if (bytes_ > limits::kKeptLateBytes) {
    failFatally(
        "its late tuples are past the limit of {} GiB that is kept. Read its 'late' stream, or declare more disorder",
        limits::kKeptLateBytes >> 30);
  }
  unstored_.append(line) += '\n';
  if (unstored_.size() >= kObjectBytes) flush();
}

void LateKeeper::flush() {
  if (unstored_.empty()) return;
  pb::LateObjects& own = objects_.back();
  store_.put(pieceObject(own.count(), own.attempt(), own.task(), 0), unstored_);
  own.set_count(own.count() + 1);
  own.set_bytes(own.bytes() + unstored_.size());
  unstored_.clear();
}

void LateKeeper::describe(pb::TaskSnapshot& snapshot) const {
  for (const pb::LateObjects& objects : objects_) {
    if (objects.count() > 0) *snapshot.add_late() = objects;
  }
}

}  // namespace millrace
