#include "master/state_directories.h"

#include "base/fail.h"

namespace millrace {

void StateDirectories::hold(const std::string& run, StateDirectory directory) {
  directory.setFence(fence_);
  held_.emplace(run, std::move(directory));
}

RunStart StateDirectories::open(const pb::Submission& submission) {
  const std::string& path = submission.plan().state_dir();
  if (path.empty()) return freshStart(submission.run_id());
  StateDirectory directory(path);
  RunStart start = startFrom(directory, submission.plan(), submission.run_id());
  hold(submission.run_id(), std::move(directory));
  return start;
}

void StateDirectories::reclaim(Run& run) {
  const std::string& path = run.submission().plan().state_dir();
  if (path.empty() || run.lifecycle().isOver()) return;
  fence_();
  try {
    StateDirectory directory = StateDirectory::takeOver(path, run.id());
    // The master may have died between its two stores, and the directory no longer has the older checkpoint's pieces.
    run.lifecycle().catchUp(directory.load().value().record());
    hold(run.id(), std::move(directory));
  } catch (const std::exception& error) {
    run.lifecycle().abandon(fmt::format("while the master was away, {}", error.what()));
  }
}

bool StateDirectories::save(Run& run) {
  const auto entry = held_.find(run.id());
  if (entry == held_.end()) return true;
  Lifecycle& lifecycle = run.lifecycle();
  const bool saved = saveOrAbandon(entry->second, run.id(), lifecycle);
  if (!saved || lifecycle.isOver()) held_.erase(entry);
  return saved;
}

}  // namespace millrace
