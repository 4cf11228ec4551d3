// The commands that stop a topology at a checkpoint, to keep its state or to go on in another shape.
#include <algorithm>
#include <charconv>
#include <iostream>
#include <span>
#include <thread>

#include "base/fail.h"
#include "cli/commands.h"
#include "client/master_services.h"
#include "client/narrator.h"
#include "client/operations.h"
#include "client/transfer.h"
#include "storage/state_directory.h"

namespace millrace::cli {
namespace {

void fetchSavepoint(MasterClient& master, const std::string& run, StateDirectory& directory) {
  pb::Request request;
  request.set_get_savepoint(run);
  const pb::SavedRun saved = master.call(request).savepoint();
  for (const std::string& piece : piecesOf(saved)) {
    File out(StateDirectory::piecesIn(directory.path()) / piece, O_WRONLY | O_CREAT | O_TRUNC);
    download(asking(master), checkpointFolder(run) + "/" + piece, [&](std::string_view part) { out.write(part); });
    out.sync();
  }
  syncDirectory(StateDirectory::piecesIn(directory.path()));
  directory.save(saved);
  syncDirectory(directory.path().parent_path());
  request.set_release_savepoint(run);
  master.call(request);
}

}  // namespace

int rescaleTopology(const Arguments& arguments) {
  pb::ChangeRequest change;
  change.set_topology(arguments.words[0]);
  change.set_slaves(static_cast<std::uint32_t>(std::max(arguments.spread, 0)));
  change.mutable_dropped()->Assign(arguments.dropped.begin(), arguments.dropped.end());
  for (const std::string& word : std::span(arguments.words).subspan(1)) {
    const std::size_t equals = word.rfind('=');
    std::uint32_t count = 0;
    const char* const end = word.data() + word.size();
    if (equals == std::string::npos || std::from_chars(&word[equals + 1], end, count).ptr != end)
      fail("'{}' is not of the form UNIT=N", word);
    if (std::ranges::count(change.tasks(), word.substr(0, equals), &pb::ChangeRequest::Tasks::unit) > 0)
      fail("unit '{}' is named twice", word.substr(0, equals));
    pb::ChangeRequest::Tasks& tasks = *change.add_tasks();
    tasks.set_unit(word.substr(0, equals));
    tasks.set_count(count);
  }
  MasterClient master(arguments.cluster);
  Console console;
  return changeTopology(master, console, change);
}

int stopTopology(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  Console console;
  pb::Request request;
  request.set_status(arguments.words[0]);
  pb::TopologyView view = master.call(request).topologies().at(0);
  const fs::path target = fs::absolute(arguments.target.empty() ? millraceHome() / "savepoints" /
                                                                      fmt::format("{}-{}", view.name(), view.run_id())
                                                                : fs::path(arguments.target));
  if (view.is_over() && !view.has_savepoint())
    fail("there is nothing to stop, and no savepoint to fetch: {}", describeEnd(view));
  if (!view.state_dir().empty() && !arguments.target.empty())
    fail("its savepoint is its state directory, '{}', so --to has no use", view.state_dir());
  if (!arguments.target.empty() && !listDirectory(target).empty()) fail("'{}' is not empty", target.string());
  if (view.state_dir().empty()) makeDirectories(target.parent_path());

  request.mutable_kill()->set_topology(view.run_id());
  request.mutable_kill()->set_savepoint(true);
  master.call(request);
  view = awaitEnd(master, console, view.run_id());
  if (view.state_dir().empty() ? !view.has_savepoint() : view.state() != "killed")
    fail("there is no savepoint: {}", describeEnd(view));
  if (view.state_dir().empty()) {
    try {
      makePrivateDirectory(target);
      StateDirectory directory(target);
      fetchSavepoint(master, view.run_id(), directory);
    } catch (const std::exception& error) {
      fail("{}\nThe master still has the savepoint; fetch it with 'millrace stop {} --to DIR'", error.what(),
           view.run_id());
    }
  }
  console.tell(fmt::format("{} has stopped at checkpoint {}; to go on, run or submit it with --from-savepoint and:",
                           view.name(), view.checkpoint().id()));
  std::cout << (view.state_dir().empty() ? target.string() : view.state_dir()) << '\n';
  return exit_status::kSuccess;
}

int drainSlave(const Arguments& arguments) {
  MasterClient master(arguments.cluster);
  const std::string& slave = arguments.words[0];
  pb::Request request;
  request.mutable_drain()->set_slave(slave);
  request.mutable_drain()->set_undo(arguments.undo);
  master.call(request);
  request.set_list_topologies(true);
  const auto isMoving = [&](const pb::TopologyView& view) {
    return std::ranges::count(view.workers(), slave, &pb::WorkerView::slave) > 0 ||
           (view.change().stage() != pb::Change::DONE && view.change().id().find(slave) != std::string::npos);
  };
  while (!arguments.undo && std::ranges::any_of(master.call(request).topologies(), isMoving))
    std::this_thread::sleep_for(50ms);
  Console().tell(fmt::format(
      "slave {} {}", slave,
      arguments.undo ? "takes work again" : "has no work, and gets none until it is started again or --undo is given"));
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
