#include "tests/simulation/world.h"

#include <sstream>

#include "base/fail.h"
#include "client/package.h"
#include "control/failure.h"
#include "storage/piece_store.h"

namespace millrace::simulation {
namespace {

constexpr Duration kStep = 20ms;
constexpr Duration kTimeout = 2s;
constexpr const char* kRunId = "00000000000000aa";

pb::Submission submission(pb::Guarantee guarantee) {
  pb::Submission submission;
  submission.set_run_id(kRunId);
  submission.set_attached(true);
  submission.mutable_package()->set_format_version(kPackageFormat);
  pb::PackageFile& file = *submission.mutable_package()->add_files();
  file.set_path("bin/model");
  file.set_sha256(std::string(64, '0'));
  pb::Plan& plan = *submission.mutable_plan();
  plan.set_name("model");
  plan.set_guarantee(guarantee);
  for (const auto& [name, tasks] : {std::pair{"rows", kInputs}, std::pair{"sums", kOutputs}}) {
    pb::UnitPlan& unit = *plan.add_units();
    unit.set_name(name);
    unit.set_tasks(tasks);
  }
  plan.mutable_units(0)->set_is_input(true);
  for (const auto& [key, value] :
       {std::pair{"millrace.checkpoint-ms", "200"}, std::pair{"millrace.max-restarts", "1000"}}) {
    pb::Setting& setting = *plan.add_config();
    setting.set_key(key);
    setting.set_value(value);
  }
  return submission;
}

}  // namespace

World::World(std::uint64_t seed, bool sendsBeforeSync)
    : random_(seed), sendsBeforeSync_(sendsBeforeSync), calmFrom_(now_ + upTo(30s)) {
  const pb::Submission submitted = submission(chance(100) ? pb::RERUN : pb::EXACTLY_ONCE);
  disk_ = StoredRun::of(kRunId, &submitted, freshStart(kRunId).record, nullptr);
  if (chance(100)) killAt_ = now_ + upTo(10s);
}

void World::run() {
  startMaster();
  for (std::size_t index = 0; index < slaves_.size(); ++index) startSlave(index);
  const auto hasWorkers = [](const Slave& slave) { return !slave.workers.empty(); };
  while (record_.phase() != pb::RunRecord::OVER || std::ranges::any_of(slaves_, hasWorkers)) {
    Outside::check(now_ < calmFrom_ + 60s, "the run did not end, or left a worker, though all was calm");
    now_ += kStep;
    if (isStormy()) misbehave();
    while (!events_.empty() && events_.begin()->first <= now_) events_.extract(events_.begin()).mapped()();
    stepMaster();
    for (std::size_t index = 0; index < slaves_.size(); ++index) stepSlave(index);
    fingerprint_ = fingerprint_ * 1000003 + outside_.visibleRows.size() + events_.size();
  }
  checkResult();
}

void World::checkResult() const {
  if (record_.outcome() == pb::RunRecord::KILLED && killAt_)
    return Outside::check(!outside_.markedComplete, "a killed run was marked complete");
  Outside::check(record_.outcome() == pb::RunRecord::FINISHED, "the run did not finish: " + record_.error());
  Outside::check(outside_.markedComplete && outside_.visibleRows.size() == kRows, "the run finished with rows missing");
  std::set<std::string> lines;
  for (const auto& [worker, output] : relayed_) {
    std::istringstream text(output.first);
    for (std::string line; std::getline(text, line);) lines.insert(line);
  }
  std::vector<std::uint64_t> sums(kOutputs);
  for (std::uint64_t row = 0; row < kRows; ++row) {
    Outside::check(lines.contains(std::to_string(row)),
                   fmt::format("the printed line {} never reached the master", row));
    sums[row % kOutputs] += row;
  }
  for (std::uint32_t task = 0; task < kOutputs; ++task) {
    Outside::check(lines.contains(fmt::format("sum of {} is {}", task, sums[task])), "a sum is wrong or missing");
  }
}

void World::misbehave() {
  const std::size_t index = random_() % slaves_.size();
  Slave& slave = slaves_[index];
  if (chance(2)) crashMaster();
  if (chance(1)) masterPausedUntil_ = now_ + upTo(4s);
  if (chance(2)) crashSlave(index);
  if (chance(1)) slave.pausedUntil = now_ + upTo(5s);
  if (chance(2)) slave.cutOffUntil = now_ + upTo(5s);
  if (chance(3) && master_) master_->onDisconnect(std::to_string(index), now_);
  if (slave.workers.empty()) return;
  if (chance(1)) slave.workers.begin()->second.pausedUntil = now_ + upTo(5s);
  if (chance(3)) endWorker(slave, WorkerKey(slave.workers.begin()->first));
}

void World::transmit(std::size_t slave, const std::function<void()>& deliver) {
  if (now_ < slaves_[slave].cutOffUntil || (isStormy() && chance(100))) return;
  later(isStormy() && chance(100) ? upTo(3s) : upTo(kStep), deliver);
  if (isStormy() && chance(100)) later(upTo(6s), deliver);
}

void World::startMaster() { master_.emplace(++term_, kTimeout, std::vector{disk_}, now_); }

void World::crashMaster() {
  if (!master_) return;
  master_.reset();
  receipts_.clear();
  later(upTo(2s), [this] { startMaster(); });
}

void World::hear(std::size_t slave, const pb::Heartbeat& heartbeat) {
  if (master_ && now_ < masterPausedUntil_)
    return later(masterPausedUntil_ - now_ + kStep, [=, this] { hear(slave, heartbeat); });
  if (pb::Heartbeat copy = heartbeat; !master_ || !master_->onHeartbeat(copy, now_)) return;
  for (const pb::WorkerStatus& status : heartbeat.workers()) {
    auto& [text, next] = relayed_[WorkerKey(status.id())];
    next = std::max(next, status.first_chunk());
    for (; next < status.first_chunk() + status.output().size(); ++next)
      text += status.output(static_cast<int>(next - status.first_chunk())).text();
    pb::OutputReceipt& receipt = receipts_[heartbeat.slave_id()].emplace_back();
    *receipt.mutable_id() = status.id();
    receipt.set_next_chunk(next);
  }
}

void World::sync(const std::vector<StoredRun>& changes) {
  for (const StoredRun& change : changes) {
    const pb::RunRecord before = std::exchange(record_, change.open().record);
    Outside::check(record_.checkpoint().id() >= before.checkpoint().id(), "the run fell back past a checkpoint");
    disk_.record = change.record;
    if (change.discoveries) disk_.discoveries = change.discoveries;
    later(upTo(3s), [this, sweep = PieceSweep(record_)] {
      std::erase_if(outside_.pieces, [&](const auto& piece) { return sweep.isGarbage(piece.first); });
    });
  }
}

void World::stepMaster() {
  if (!master_ || now_ < masterPausedUntil_) return;
  Run& run = master_->find(kRunId);
  run.renewAttachment(now_);
  if (killAt_ && now_ >= killAt_ && !run.lifecycle().record().draining()) run.lifecycle().kill(false);
  MasterCore::Actions actions = master_->advance(now_);
  // A crash here loses what was decided, either before it is synced or before anybody hears of it.
  const bool crashesUnsynced = !actions.store.empty() && isStormy() && chance(30);
  if (crashesUnsynced && !sendsBeforeSync_) return crashMaster();
  if (!crashesUnsynced) sync(actions.store);
  if (!actions.store.empty() && isStormy() && chance(20)) return crashMaster();
  for (auto& [id, assignment] : actions.assignments) {
    for (const pb::OutputReceipt& receipt : std::exchange(receipts_[id], {})) *assignment.add_receipts() = receipt;
    const std::size_t index = std::stoul(id);
    transmit(index, [this, index, message = assignment] {
      if (slaves_[index].core && now_ >= slaves_[index].pausedUntil) slaves_[index].core->onAssignment(message, now_);
    });
  }
  if (crashesUnsynced) crashMaster();
}

void World::startSlave(std::size_t index) {
  pb::Heartbeat identity;
  identity.set_slave_id(std::to_string(index));
  identity.set_incarnation(++slaves_[index].incarnation);
  identity.set_capacity(100);
  slaves_[index].core.emplace(identity, kTimeout);
}

void World::crashSlave(std::size_t index) {
  Slave& slave = slaves_[index];
  if (!slave.core) return;
  slave.workers.clear();
  slave.fetching.clear();
  slave.core.reset();
  if (master_ && chance(700)) master_->onDisconnect(std::to_string(index), now_);
  later(upTo(6s), [=, this] { startSlave(index); });
}

void World::stepSlave(std::size_t index) {
  Slave& slave = slaves_[index];
  if (!slave.core) return;
  stepWorkers(slave);
  if (now_ < slave.pausedUntil) return;
  for (const SlaveCore::Action& action : slave.core->advance(now_)) carryOut(index, action);
  if (!slave.core->isHeartbeatDue(now_)) return;
  transmit(index, [this, index, heartbeat = slave.core->makeHeartbeat(now_)] { hear(index, heartbeat); });
}

void World::stepWorkers(Slave& slave) {
  for (auto& [key, worker] : slave.workers) {
    if (now_ < worker.pausedUntil) continue;
    worker.model.step(random_());
    const pb::WorkerReport report = worker.model.report();
    if (now_ < slave.pausedUntil) continue;
    if (std::exchange(worker.lastReport, report.SerializeAsString()) == report.SerializeAsString() &&
        now_ < worker.nextReport)
      continue;
    worker.nextReport = now_ + 500ms;
    slave.core->onReport(key, report, now_);
  }
}

void World::carryOut(std::size_t index, const SlaveCore::Action& action) {
  using Kind = SlaveCore::Action::Kind;
  Slave& slave = slaves_[index];
  const WorkerKey key(action.order.id());
  const auto worker = slave.workers.find(key);
  if (action.kind == Kind::Launch) {
    Outside::check(everLaunched_.insert(key).second, "a worker was launched twice");
    slave.fetching.insert(key);
    later(upTo(200ms), [this, &slave, order = action.order] { spawn(slave, order); });
  } else if (action.kind == Kind::Direct) {
    if (worker != slave.workers.end()) worker->second.model.obey(action.order.directive());
  } else if (action.kind == Kind::Kill || worker == slave.workers.end() || now_ >= worker->second.pausedUntil) {
    later(action.kind == Kind::Kill ? 0s : upTo(300ms), [this, &slave, key] { endWorker(slave, key); });
  }
}

void World::spawn(Slave& slave, const pb::WorkerOrder& order) {
  const WorkerKey key(order.id());
  if (slave.fetching.erase(key) == 0) return;
  const auto print = [&slave, key](const std::string& line) { slave.core->onOutput(key, false, line + '\n'); };
  slave.workers.emplace(key, Worker{ModelWorker(order, outside_, print)});
  slave.core->onSpawned(key, 1, now_);
}

void World::endWorker(Slave& slave, const WorkerKey& key) {
  if (slave.workers.erase(key) + slave.fetching.erase(key) > 0)
    slave.core->onExit(key, makeFailure(pb::Failure::UNEXPLAINED, "it died"));
}

}  // namespace millrace::simulation
