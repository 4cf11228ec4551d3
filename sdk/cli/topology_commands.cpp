#include <fmt/core.h>

#include <iostream>

#include "cli/commands.h"
#include "cli/render.h"
#include "client/follower.h"
#include "client/narrator.h"

namespace millrace::cli {
namespace {

pb::TopologyView awaitEnd(MasterClient& master, Console& console, const std::string& topology) {
  Follower follower(master, console, topology, Follower::Output::None);
  while (true) {
    const pb::TopologyView& view = follower.poll();
    if (view.is_over()) return view;
  }
}

}  // namespace

int listSlaves(const Arguments& arguments) {
  pb::Request request;
  request.set_list_slaves(true);
  const pb::Reply reply = MasterClient(arguments.cluster).call(request);
  std::cout << (arguments.json ? slavesAsJson(reply) : slavesAsText(reply));
  return exit_status::kSuccess;
}

int listTopologies(const Arguments& arguments) {
  pb::Request request;
  request.set_list_topologies(true);
  const pb::Reply reply = MasterClient(arguments.cluster).call(request);
  std::cout << (arguments.json ? topologiesAsJson(reply) : topologiesAsText(reply));
  return exit_status::kSuccess;
}

int showStatus(const Arguments& arguments) {
  pb::Request request;
  request.set_status(arguments.topology);
  const pb::TopologyView view = MasterClient(arguments.cluster).call(request).topologies().at(0);
  std::cout << (arguments.json ? statusAsJson(view) : statusAsText(view));
  return exit_status::kSuccess;
}

int waitForEnd(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  const pb::TopologyView view = awaitEnd(master, console, arguments.topology);
  console.tell(describeEnd(view));
  return view.state() == "finished" ? exit_status::kSuccess : exit_status::kFailure;
}

int showLogs(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  Follower follower(master, console, arguments.topology, Follower::Output::Stored);
  while (true) {
    const pb::TopologyView& view = follower.poll();
    const bool isDone = arguments.follow ? view.is_over() && follower.isCaughtUp() : follower.hasPassedFirstEnd();
    if (!isDone && !console.hasFailed()) continue;
    follower.finishLines();
    if (view.state() == "failed") console.tell(describeEnd(view));
    return console.hasFailed() ? exit_status::kFailure : exit_status::kSuccess;
  }
}

int killTopology(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  pb::Request request;
  request.mutable_kill()->set_topology(arguments.topology);
  request.mutable_kill()->set_force(arguments.force);
  const pb::TopologyView asked = master.call(request).topologies().at(0);
  if (asked.draining() && !arguments.force) console.tell("waiting for the tuples in flight; --force stops at once");
  const pb::TopologyView view = awaitEnd(master, console, asked.run_id());
  console.tell(describeEnd(view));
  // A flush that failed is news; an earlier failure is not this command's.
  return view.state() == "failed" && !asked.is_over() ? exit_status::kFailure : exit_status::kSuccess;
}

}  // namespace millrace::cli
