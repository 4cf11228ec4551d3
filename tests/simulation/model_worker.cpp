#include "tests/simulation/model_worker.h"

#include "base/fail.h"
#include "control/failure.h"
#include "state/checkpoint_share.h"
#include "storage/piece_store.h"

namespace millrace::simulation {
namespace {

std::vector<pb::StateSnapshot> statesOf(const pb::TaskSnapshot& task) {
  std::vector<pb::StateSnapshot> states;
  pb::StateSnapshot scratch;
  forEachState(task, scratch, [&](const pb::StateSnapshot& state) { states.push_back(state); });
  return states;
}

}  // namespace
namespace {

bool isInput(TaskId task) { return task < kInputs; }
std::uint32_t indexOf(TaskId task) { return isInput(task) ? task : task - kInputs; }
std::string unitOf(TaskId task) { return isInput(task) ? "rows" : "sums"; }

std::string handleOf(TaskId task, std::uint32_t attempt, std::uint64_t checkpoint) {
  return fmt::format("{}-{:04}-{}", task, attempt, checkpoint);
}

}  // namespace

void Outside::check(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

ModelWorker::ModelWorker(const pb::WorkerOrder& launch, Outside& outside, Print print)
    : outside_(outside), print_(std::move(print)), attempt_(launch.id().attempt()) {
  const pb::Checkpoint& restore = launch.launch().briefing().restore();
  stored_.set_id(restore.id());
  for (TaskId id = 0; id < kInputs + kOutputs; ++id) {
    if (launch.launch().worker_of_task(static_cast<int>(id)) != launch.id().index()) continue;
    Task& task = tasks_.emplace_back(Task{id, {}, Aligner({0, 1}, true), isInput(id) ? id : 0});
    task.checkpoint = restore.id();
    for (const pb::TaskSnapshot& snapshot : restore.tasks()) {
      if (snapshot.unit() == unitOf(id) && snapshot.index() == indexOf(id)) task.restored = snapshot;
    }
  }
}

void ModelWorker::obey(const pb::Directive& directive) {
  const pb::Directive before = orders_;
  orders_.MergeFrom(directive);
  orders_.set_trigger(std::max(before.trigger(), directive.trigger()));
  orders_.set_published(std::max(before.published(), directive.published()));
}

void ModelWorker::start(Task& task) {
  task.ended = task.restored.ended();
  for (const pb::StateSnapshot& state : statesOf(task.restored)) {
    task.piece = state.pieces(0).object();
    task.state = task.storedState = std::stoull(outside_.pieces.at(task.piece));
  }
  for (const std::string& handle : task.restored.handles()) commit(handle);
  if (isInput(task.id)) return;
  outside_.staged.erase(outside_.staged.lower_bound(handleOf(task.id, 0, 0)),
                        outside_.staged.lower_bound(handleOf(task.id, attempt_, 0)));
}

void ModelWorker::commit(const std::string& handle) {
  if (!outside_.committed.insert(handle).second) return;
  const auto rows = outside_.staged.extract(handle);
  Outside::check(!rows.empty(), "published rows were discarded before their commit");
  for (const std::uint64_t row : rows.mapped()) {
    Outside::check(!outside_.visibleRows.contains(row), fmt::format("row {} was doubled", row));
    outside_.visibleRows.insert(row);
  }
}

void ModelWorker::step(std::uint64_t dice) {
  if (!orders_.has_start() || closed_ || failure_) return;
  if (!started_) {
    const auto isMissing = [&](const Task& task) {
      return !task.restored.states().empty() &&
             !outside_.pieces.contains(statesOf(task.restored)[0].pieces(0).object());
    };
    // Right for an attempt that has been replaced, whose report nobody reads. For any other it fails the run.
    if (std::ranges::any_of(tasks_, isMissing)) failure_ = makeFailure(pb::Failure::FATAL, "a piece is missing");
    if (failure_) return;
    for (Task& task : tasks_) start(task);
    started_ = true;
  } else if (committed_ < orders_.published()) {
    committed_ = orders_.published();
    for (Task& task : tasks_) {
      std::erase_if(task.prepared, [&](const auto& entry) {
        if (entry.first <= committed_) commit(entry.second);
        return entry.first <= committed_;
      });
    }
  } else if (orders_.conclude()) {
    Outside::check(!orders_.complete() || outside_.visibleRows.size() == kRows, "marked complete with rows missing");
    outside_.markedComplete |= orders_.complete();
    closed_ = true;
  } else if (Task& task = tasks_[dice % tasks_.size()]; isInput(task.id)) {
    stepInput(task);
  } else {
    stepOutput(task, dice / tasks_.size());
  }
}

void ModelWorker::broadcast(const Task& task, Batch::Kind kind) {
  for (TaskId receiver = kInputs; receiver < kInputs + kOutputs; ++receiver) {
    outside_.channels[{attempt_, task.id, receiver}].push_back({kind, task.id, false, task.checkpoint, {}, nullptr});
  }
}

void ModelWorker::stepInput(Task& task) {
  if (!task.ended && (task.state >= kRows || orders_.drain())) {
    cutShort_ |= task.state < kRows;
    task.ended = true;
  }
  if (task.ended && !std::exchange(task.endSent, true)) {
    broadcast(task, Batch::Kind::End);
  } else if (orders_.trigger() > task.checkpoint) {
    snapshot(task, orders_.trigger());
    broadcast(task, Batch::Kind::Barrier);
  } else if (!task.ended) {
    const auto receiver = static_cast<TaskId>(kInputs + task.state % kOutputs);
    outside_.channels[{attempt_, task.id, receiver}].push_back(
        {Batch::Kind::Tuples, task.id, false, task.state, {}, nullptr});
    task.state += kInputs;
  }
}

void ModelWorker::stepOutput(Task& task, std::uint64_t dice) {
  std::optional<Batch> batch = task.aligner.takeReleased();
  if (std::deque<Batch>& channel = outside_.channels[{attempt_, dice % kInputs, task.id}]; !batch && !channel.empty()) {
    batch = channel.front();
    channel.pop_front();
  }
  if (batch) batch = task.aligner.admit(*batch);
  if (!batch) return;
  if (batch->kind == Batch::Kind::Barrier) return snapshot(task, batch->checkpoint);
  if (batch->kind == Batch::Kind::Tuples) {
    task.rows.push_back(batch->checkpoint);
    task.state += batch->checkpoint;
    print_(std::to_string(batch->checkpoint));
  } else if (++task.endsSeen == kInputs && !std::exchange(task.ended, true)) {
    print_(fmt::format("sum of {} is {}", indexOf(task.id), task.state));
  }
}

void ModelWorker::snapshot(Task& task, std::uint64_t id) {
  task.checkpoint = id;
  if (!task.rows.empty())
    outside_.staged[task.prepared[id] = handleOf(task.id, attempt_, id)] = std::exchange(task.rows, {});
  pb::Checkpoint share = emptyCheckpoint(id);
  share.set_all_ended(task.ended);
  share.set_at_rest(task.ended);
  pb::TaskSnapshot& snapshot = *share.add_tasks();
  snapshot.set_unit(unitOf(task.id));
  snapshot.set_index(indexOf(task.id));
  snapshot.set_ended(task.ended);
  for (const auto& [checkpoint, handle] : task.prepared) snapshot.add_handles(handle);
  // As in the engine, state that has not changed keeps its piece.
  if (task.piece.empty() || task.storedState != task.state) {
    task.storedState = task.state;
    task.piece = pieceObject(id, attempt_, task.id, 0);
    outside_.pieces[task.piece] = std::to_string(task.state);
  }
  pb::StateSnapshot state;
  state.add_pieces()->set_object(task.piece);
  snapshot.add_states(state.SerializeAsString());
  if (underWay_.id() != id) underWay_ = emptyCheckpoint(id);
  addShare(underWay_, share);
  if (static_cast<std::size_t>(underWay_.tasks_size()) == tasks_.size()) stored_ = underWay_;
}

pb::WorkerReport ModelWorker::report() const {
  pb::WorkerReport report;
  const bool allEnded = std::ranges::all_of(tasks_, &Task::ended);
  report.set_stage(started_ ? pb::WorkerReport::RUNNING : pb::WorkerReport::READY);
  if (started_ && allEnded) report.set_stage(closed_ ? pb::WorkerReport::CLOSED : pb::WorkerReport::ENDED);
  report.set_committed(committed_);
  report.set_cut_short(cutShort_);
  report.add_counters();
  if (failure_) *report.mutable_failure() = *failure_;
  if (stored_.id() > orders_.published()) *report.mutable_checkpoint() = stored_;
  report.mutable_checkpoint()->set_id(stored_.id());
  return report;
}

}  // namespace millrace::simulation
