#include "client/follower.h"

#include <thread>

namespace millrace {

Follower::Follower(MasterClient& master, Console& console, std::string topology, Output output, LogLines::Take take)
    : master_(master),
      console_(console),
      lines_(take ? std::move(take) : [&console](bool isError, std::string_view /*unit*/, std::string_view lines) {
        isError ? console.printError(lines) : void(console.print(lines));
      }) {
  pb::WatchRequest& watch = *request_.mutable_watch();
  watch.set_topology(std::move(topology));
  watch.set_want_output(output != Output::None);
  watch.set_attached(output == Output::Lossless);
}

pb::Reply Follower::watch() {
  for (bool wasLost = false;; wasLost = true) {
    try {
      pb::Reply reply = master_.call(request_);
      if (wasLost) console_.tell("the master is back");
      return reply;
    } catch (const Unreachable& error) {
      if (view_.run_id().empty() && !request_.watch().attached()) throw;
      if (master_.wasShutDown()) throw Error("the cluster was stopped with 'millrace down' before the topology ended");
      if (!wasLost) console_.tell(std::string(error.what()) + "\nThe topology runs on; waiting for the master.");
      std::this_thread::sleep_for(100ms);
    }
  }
}

bool Follower::isNew(const pb::OutputEntry& entry) {
  if (!entry.has_chunk_number()) return true;
  std::uint64_t& next = nextChunks_[{entry.attempt(), entry.worker()}];
  return std::exchange(next, std::max(next, entry.chunk_number() + 1)) <= entry.chunk_number();
}

const pb::TopologyView& Follower::poll() {
  const pb::Reply reply = watch();
  view_ = reply.topologies().at(0);
  if (!firstEnd_) firstEnd_ = reply.output_end();
  pb::WatchRequest& next = *request_.mutable_watch();
  next.set_topology(view_.run_id());
  next.set_known_state(view_.state());
  for (const pb::OutputEntry& entry : reply.output()) {
    if (entry.number() != next.next_entry() && entry.number() != reply.output_start()) {
      console_.tell("older output was dropped to keep the log bounded, or went with a former master");
      missedOutput_ = true;
    }
    if (isNew(entry)) lines_.add(entry);
    next.set_next_entry(entry.number() + 1);
  }
  caughtUp_ = reply.output().empty() || next.next_entry() == reply.output_end();
  return view_;
}

}  // namespace millrace
