#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <ranges>

#include "base/fail.h"
#include "cli/commands.h"

#include "client/follower.h"
#include "client/narrator.h"
#include "client/render_json.h"
#include "client/render_text.h"
#include "client/transfer.h"
#include "control/view.h"

namespace millrace::cli {
namespace {

std::string printableWithTabs(std::string_view line) {
  std::string text;
  for (const auto part : line | std::views::split('\t')) text.append(printable({part.begin(), part.end()})) += '\t';
  if (!text.empty()) text.pop_back();
  return text;
}

int setPaused(const Arguments& arguments, bool pause) {
  MasterClient master(arguments.cluster);
  Console console;
  pb::Request request;
  request.mutable_pause()->set_topology(arguments.words[0]);
  request.mutable_pause()->set_pause(pause);
  pb::TopologyView view = master.call(request).topologies().at(0);
  Follower follower(master, console, view.run_id(), Follower::Output::None);
  while (view.state() == (pause ? "running" : "paused") && view.pause() == pause) view = follower.poll();
  if (view.is_over()) {
    console.tell(fmt::format("there is nothing to {}: {}", pause ? "pause" : "resume", describeEnd(view)));
    return exit_status::kFailure;
  }
  const bool isThere = view.state() == "running" || view.state() == "paused";
  console.tell(fmt::format("{} is {}{}", view.name(), view.state(),
                           isThere ? ""
                           : pause ? ", and will start paused"
                                   : ", and will start active"));
  return exit_status::kSuccess;
}

}  // namespace

pb::TopologyView awaitEnd(MasterClient& master, Console& console, const std::string& topology) {
  Follower follower(master, console, topology, Follower::Output::None);
  while (true) {
    const pb::TopologyView& view = follower.poll();
    if (view.is_over()) return view;
  }
}

int pauseTopology(const Arguments& arguments) { return setPaused(arguments, true); }
int resumeTopology(const Arguments& arguments) { return setPaused(arguments, false); }

int listMasters(const Arguments& arguments) {
  pb::Request request;
  request.set_list_masters(true);
  const pb::Reply reply = MasterClient(arguments.cluster).call(request);
  std::cout << (arguments.json ? dump(describeMasters(reply)) : mastersAsText(reply));
  return exit_status::kSuccess;
}

int listSlaves(const Arguments& arguments) {
  pb::Request request;
  request.set_list_slaves(true);
  const pb::Reply reply = MasterClient(arguments.cluster).call(request);
  std::cout << (arguments.json ? dump(arrayOf(reply.slaves(), describeSlave)) : slavesAsText(reply));
  return exit_status::kSuccess;
}

int listTopologies(const Arguments& arguments) {
  pb::Request request;
  request.set_list_topologies(true);
  const pb::Reply reply = MasterClient(arguments.cluster).call(request);
  std::cout << (arguments.json ? dump(arrayOf(reply.topologies(), describeTopology)) : topologiesAsText(reply));
  return exit_status::kSuccess;
}

int showStatus(const Arguments& arguments) {
  pb::Request request;
  request.set_status(arguments.words[0]);
  const pb::TopologyView view = MasterClient(arguments.cluster).call(request).topologies().at(0);
  std::cout << (arguments.json ? dump(describeTopology(view)) : statusAsText(view));
  return exit_status::kSuccess;
}

int waitForEnd(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  const pb::TopologyView view = awaitEnd(master, console, arguments.words[0]);
  console.tell(describeEnd(view));
  return view.state() == "finished" ? exit_status::kSuccess : exit_status::kFailure;
}

int showLogs(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  const auto printLine = [&](bool isError, std::string_view unit, std::string_view line) {
    if (arguments.json) return void(console.print(dump(describeLine(isError, unit, line), -1)));
    // A pipe gets the bytes as they are, and a terminal only text.
    const std::string text =
        (::isatty(isError ? STDERR_FILENO : STDOUT_FILENO) != 0 ? printableWithTabs(line) : std::string(line)) + '\n';
    isError ? console.printError(text) : void(console.print(text));
  };
  const bool isPlain =
      arguments.unit.empty() && !arguments.json && ::isatty(STDOUT_FILENO) == 0 && ::isatty(STDERR_FILENO) == 0;
  Follower follower(master, console, arguments.words[0], Follower::Output::Stored,
                    isPlain ? nullptr : LogLines::byLine(arguments.unit, printLine));
  while (true) {
    const pb::TopologyView& view = follower.poll();
    std::vector<std::string> units(view.units().size());
    std::ranges::transform(view.units(), units.begin(), &pb::UnitView::name);
    if (!arguments.unit.empty() && std::ranges::count(units, arguments.unit) == 0)
      fail("there is no unit '{}'; the units are {}{}", arguments.unit, join(units), suggestion(arguments.unit, units));
    const bool isDone = arguments.follow ? view.is_over() && follower.isCaughtUp() : follower.hasPassedFirstEnd();
    if (!isDone && !console.hasFailed()) continue;
    follower.finishLines();
    if (view.state() == "failed") console.tell(describeEnd(view));
    return console.hasFailed() ? exit_status::kFailure : exit_status::kSuccess;
  }
}

int showLate(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  pb::Request request;
  request.set_status(arguments.words[0]);
  const pb::TopologyView view = master.call(request).topologies().at(0);
  for (const std::string& object : lateObjectsOf(view))
    download(asking(master), view.late_folder() + "/" + object, [](std::string_view part) { std::cout << part; });
  return exit_status::kSuccess;
}

int killTopology(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  pb::Request request;
  request.mutable_kill()->set_topology(arguments.words[0]);
  request.mutable_kill()->set_force(arguments.force);
  const pb::TopologyView asked = master.call(request).topologies().at(0);
  if (asked.draining() && !arguments.force) console.tell("waiting for the tuples in flight; --force stops at once");
  const pb::TopologyView view = awaitEnd(master, console, asked.run_id());
  console.tell(describeEnd(view));
  // A flush that failed is news; an earlier failure is not this command's.
  return view.state() == "failed" && !asked.is_over() ? exit_status::kFailure : exit_status::kSuccess;
}

}  // namespace millrace::cli
