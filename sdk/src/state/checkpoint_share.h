#pragma once

#include <millrace/error.h>

#include <algorithm>
#include <utility>

#include "proto/checkpoint.pb.h"

namespace millrace {

/// Calls `visit(const pb::StateSnapshot&)` with each of the task's states, in `scratch`.
template <class Visit>
void forEachState(const pb::TaskSnapshot& task, pb::StateSnapshot& scratch, Visit visit) {
  for (const std::string& bytes : task.states()) {
    if (!scratch.ParseFromString(bytes)) throw Error("the checkpoint is damaged: it has a state that cannot be read");
    visit(std::as_const(scratch));
  }
}

/// A checkpoint of no tasks, to add shares to.
inline pb::Checkpoint emptyCheckpoint(std::uint64_t id) {
  pb::Checkpoint checkpoint;
  checkpoint.set_id(id);
  checkpoint.set_all_ended(true);
  checkpoint.set_at_rest(true);
  return checkpoint;
}

/// Adds the share of a chain or a worker, and takes its tasks out of it.
inline void addShare(pb::Checkpoint& whole, pb::Checkpoint& share) {
  for (pb::TaskSnapshot& task : *share.mutable_tasks()) *whole.add_tasks() = std::move(task);
  share.clear_tasks();
  whole.set_all_ended(whole.all_ended() && share.all_ended());
  whole.set_at_rest(whole.at_rest() && share.at_rest());
  whole.set_bytes(whole.bytes() + share.bytes());
  whole.set_pause_micros(std::max(whole.pause_micros(), share.pause_micros()));
}

}  // namespace millrace
