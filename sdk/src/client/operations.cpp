#include "client/operations.h"

#include <fmt/core.h>

#include "client/follower.h"
#include "client/narrator.h"
#include "topology/layout.h"

namespace millrace {

int changeTopology(MasterClient& master, Console& console, pb::ChangeRequest change) {
  const std::string id = randomHex(kRunIdDigits);
  change.set_id(id);
  pb::Request request;
  *request.mutable_change() = std::move(change);
  pb::TopologyView view = master.call(request).topologies().at(0);
  const std::string description = view.change().description();
  console.tell(fmt::format("{} is {}", view.name(), description));
  Follower follower(master, console, view.run_id(), Follower::Output::None);
  follower.awaitChange(id);
  for (std::string waitingFor; view.change().id() == id && view.change().stage() != pb::Change::DONE;) {
    view = follower.poll();
    if (std::exchange(waitingFor, view.waiting_for()) != view.waiting_for() && !waitingFor.empty())
      console.tell("it is waiting: " + waitingFor);
  }
  if (view.change().id() == id && !view.change().error().empty()) {
    console.tell(fmt::format("{} failed{}: {}", description, view.is_over() ? "" : ", so it goes on as it was",
                             view.change().error()));
    return exit_status::kFailure;
  }
  console.tell(fmt::format("done: {} is {} on {}", view.name(), view.state(), counted(view.workers_size(), "slave")));
  return exit_status::kSuccess;
}

}  // namespace millrace
