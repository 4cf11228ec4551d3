#include "storage/savepoint.h"

#include <unistd.h>

#include "base/fail.h"
#include "base/log.h"
#include "control/resume.h"
#include "storage/seal.h"

namespace millrace {

Savepoint::Savepoint(fs::path path, const pb::Plan& plan, const std::vector<std::string>& dropped)
    : path_(std::move(path)) {
  if (!fs::exists(StateDirectory::stateIn(path_)))
    fail("'{}' is no savepoint; 'millrace stop' makes one", path_.string());
  unseal(readFile(StateDirectory::stateIn(path_)), saved_, fmt::format("the savepoint '{}'", path_.string()));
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

  if (!plan.state_dir().empty() && fs::exists(StateDirectory::stateIn(plan.state_dir())))
    fail("the state directory '{}' holds a run already; resume that without --from-savepoint", plan.state_dir());
  // One on a read-only disk serves as well, without the warning.
  if (::access(path_.c_str(), W_OK) == 0 && !createFile(path_ / "used", "")) {
    logging::tell(
        "warning: this savepoint was used before, so what that run has added to the outputs will be there twice");
  }
}

void Savepoint::copyTo(StateDirectory& directory) const {
  for (const std::string& piece : piecesOf(saved_)) {
    const fs::path copy = StateDirectory::piecesIn(directory.path()) / piece;
    fs::copy_file(pathOf(piece), copy);
    File(copy, O_RDONLY).sync();
  }
  syncDirectory(StateDirectory::piecesIn(directory.path()));
  directory.save(saved_);
}

}  // namespace millrace
