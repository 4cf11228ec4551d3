#include "storage/savepoint.h"

#include "base/fail.h"
#include "base/log.h"
#include "control/resume.h"
#include "storage/seal.h"

namespace millrace {

Savepoint::Savepoint(fs::path path, const pb::Plan& plan, const std::vector<std::string>& dropped)
    : path_(std::move(path)) {
  if (!fs::exists(path_ / "state")) fail("'{}' is no savepoint; 'millrace stop' makes one", path_.string());
  unseal(readFile(path_ / "state"), saved_, fmt::format("the savepoint '{}'", path_.string()));
  pb::RunRecord& record = *saved_.mutable_record();
  if (record.checkpoint().id() == 0 || record.checkpoint().all_ended())
    fail("the run in '{}' has nothing to go on with", path_.string());
  saved_.set_is_savepoint(true);
  for (const std::string& unit : dropped) record.mutable_change()->add_dropped(unit);
  // They stay with the run that kept them.
  for (pb::TaskSnapshot& task : *record.mutable_checkpoint()->mutable_tasks()) task.clear_late();
  startFrom(saved_, plan, path_);
  for (const std::string& piece : piecesOf(saved_)) {
    if (!fs::exists(pathOf(piece)))
      fail("the savepoint '{}' is damaged: it lacks the piece '{}'", path_.string(), piece);
  }

  // Outputs name what they write by the attempt, so runs from one savepoint must not share attempts.
  constexpr std::uint32_t kAttemptsPerUse = 100000;
  std::uint32_t uses = 0;
  try {
    while (!createFile(path_ / fmt::format("used-{}", uses), "")) ++uses;
  } catch (const Error& error) {
    logging::tell(fmt::format("warning: {}; start from this savepoint only once", error.what()));
  }
  if (uses > 0) logging::tell("this savepoint was used before; what that run has written, this one writes again");
  record.set_attempt(record.attempt() + uses * kAttemptsPerUse);
}

void Savepoint::copyTo(StateDirectory& directory) const {
  if (directory.load())
    fail("the state directory '{}' holds a run already; resume that without --from-savepoint",
         directory.path().string());
  for (const std::string& piece : piecesOf(saved_)) {
    const fs::path copy = StateDirectory::piecesIn(directory.path()) / piece;
    fs::copy_file(pathOf(piece), copy);
    File(copy, O_RDONLY).sync();
  }
  syncDirectory(StateDirectory::piecesIn(directory.path()));
  directory.save(saved_);
}

}  // namespace millrace
