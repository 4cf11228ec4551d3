#include "master/object_keeper.h"

#include "base/log.h"
#include "storage/piece_store.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

pb::StorageAccess accessFor(const MasterOptions& options) {
  if (options.storage) return *options.storage;
  pb::StorageAccess own;
  own.set_location(options.directory);
  own.set_cluster("objects");
  return own;
}

}  // namespace

ObjectKeeper::ObjectKeeper(const MasterOptions& options, MasterStore& store)
    : store_(store),
      sweepPeriod_(options.storage ? 5s : 0s),
      service_(open(accessFor(options)), options.directory / "uploads"),
      swept_(open(accessFor(options))) {
  if (!options.storage && !swept_->exists()) swept_->create();
}

std::unique_ptr<ObjectStore> ObjectKeeper::open(const pb::StorageAccess& access) {
  return openStorage(access, {.limit = 10s, .isCancelled = [this] { return isStopping_.load(); }});
}

void ObjectKeeper::serve(pb::Request request, std::function<void(const pb::Reply&)> answer) {
  serving_.post([this, request = std::move(request), answer = std::move(answer)] {
    pb::Reply reply;
    try {
      reply = service_.serve(request);
    } catch (const std::exception& error) {
      reply.set_error(fmt::format("at the master: {}", error.what()));
      reply.set_unavailable(dynamic_cast<const StorageOutage*>(&error) != nullptr);
    }
    reply.set_id(request.id());
    return std::bind_front(answer, std::move(reply));
  });
}

void ObjectKeeper::noteStored(const Run& run) {
  const pb::Plan& plan = run.submission().plan();
  if (!storesState(plan)) return;
  if (run.lifecycle().isOver()) nextCollection_ = {};
  if (plan.state_dir().empty()) dueSweeps_.insert(run.id());
}

void ObjectKeeper::tidy(const MasterCore& core, Time now) {
  if (!dueSweeps_.empty() && now >= nextSweep_ && !isSweeping_) {
    nextSweep_ = now + sweepPeriod_;
    sweep(core);
  }
  if (now >= nextCollection_ && !isCollecting_) {
    nextCollection_ = now + 5min;
    collectGarbage(core);
  }
}

void ObjectKeeper::post(Background& thread, std::atomic<bool>& isUnderWay, std::function<void()> work) {
  isUnderWay = true;
  thread.post([this, &isUnderWay, work = std::move(work)] {
    try {
      work();
    } catch (const std::exception& error) {
      if (!isStopping_) logging::warn("what the storage no longer needs stays for now: {}", error.what());
    }
    isUnderWay = false;
    return nullptr;
  });
}

void ObjectKeeper::sweep(const MasterCore& core) {
  std::map<std::string, PieceSweep> sweeps;
  for (const Run& run : core.runs()) {
    if (dueSweeps_.contains(run.id())) sweeps.emplace(run.id(), run.lifecycle().record());
  }
  dueSweeps_.clear();
  post(sweeping_, isSweeping_, [this, sweeps = std::move(sweeps)] {
    std::vector<std::string> garbage;
    for (const auto& [run, pieces] : sweeps) {
      for (const ObjectStore::Entry& entry : swept_->list(checkpointFolder(run))) {
        // A draft has its object's name before the dot.
        if (pieces.isGarbage(entry.name.substr(0, entry.name.find('.'))))
          garbage.push_back(checkpointFolder(run) + "/" + entry.name);
      }
    }
    swept_->remove(garbage);
  });
}

void ObjectKeeper::collectGarbage(const MasterCore& core) {
  std::set<std::string> inUse;
  std::set<std::string> ended;
  for (const Run& run : core.runs()) {
    const pb::RunRecord& record = run.lifecycle().record();
    inUse.insert(lateFolder(record.lineage()));
    (run.lifecycle().isOver() && !record.keeps_savepoint() ? ended : inUse).insert(run.id());
    if (run.lifecycle().isOver()) continue;
    for (const pb::Submission* submission : {&run.submission(), &record.change().other()}) {
      for (const pb::PackageFile& file : submission->package().files()) inUse.insert(file.sha256());
    }
  }
  post(serving_, isCollecting_, [this, inUse = std::move(inUse), ended = std::move(ended)] {
    service_.collectGarbage(inUse, ended, [this] { store_.confirmLead(); });
  });
}

}  // namespace millrace
