// Many slaves in one process, with their real logic and connections but workers that only report, for a real master.
// Prints the longest that a submission took to be placed, the master's cores in steady state, and checkpoints a second.
#include <fmt/core.h>
#include <millrace/command_line.h>

#include <algorithm>
#include <ctime>
#include <deque>
#include <future>
#include <thread>

#include "base/fail.h"
#include "client/master_client.h"
#include "client/master_connection.h"
#include "client/package.h"
#include "slave/slave_core.h"
#include "storage/piece_store.h"
#include "topology/layout.h"

namespace millrace {
namespace {

struct Shape {
  int slaves = 1000;
  int topologies = 100;
  int tasks = 500;
  int spread = 50;
  int checkpointMillis = 1000;
  int seconds = 10;
  int masterPid = 0;
};

/// Its reports are as large as those of a worker whose tasks each keep keyed state in four pieces.
class HollowWorker {
 public:
  explicit HollowWorker(const pb::WorkerOrder& order) {
    const Layout layout(order.launch().submission().plan());
    for (TaskId task = 0; task < layout.taskCount(); ++task) {
      if (order.launch().worker_of_task(static_cast<int>(task)) != order.id().index()) continue;
      pb::TaskCounters& counters = *report_.add_tasks();
      counters.set_task(task);
      counters.set_tuples(kLarge);
      counters.set_busy_micros(kLarge);
      counters.set_total_micros(kLarge);
      pb::TaskSnapshot& snapshot = *share_.add_tasks();
      snapshot.set_unit(layout.unit(layout.unitOf(task)).name());
      snapshot.set_index(layout.indexOf(task));
      snapshot.mutable_counters()->set_executed(kLarge);
      pb::StateSnapshot state;
      for (int number = 0; number < 4; ++number) {
        pb::Piece& piece = *state.add_pieces();
        piece.set_object(pieceObject(1000, 1, task, 0));
        piece.set_size(kLarge);
        piece.set_checksum(kLarge);
      }
      snapshot.add_states(state.SerializeAsString());
    }
    for (UnitId unit = 0; unit < layout.unitCount(); ++unit) {
      pb::UnitCounters& counters = *report_.add_counters();
      counters.set_unit(unit);
      counters.set_executed(kLarge);
      counters.set_total_micros(kLarge);
      counters.mutable_latency()->mutable_buckets()->Resize(40, 1000);
    }
    report_.set_stage(pb::WorkerReport::READY);
    report_.mutable_endpoint()->set_tcp_address("127.0.0.1:1");
  }

  const pb::WorkerReport& report() const { return report_; }

  void obey(const pb::Directive& directive) {
    if (directive.has_start()) {
      report_.set_stage(pb::WorkerReport::RUNNING);
      report_.clear_endpoint();
    }
    report_.set_committed(directive.published());
    report_.clear_checkpoint();
    if (directive.trigger() > directive.published()) *report_.mutable_checkpoint() = share_;
    report_.mutable_checkpoint()->set_id(directive.trigger());
  }

 private:
  static constexpr std::uint64_t kLarge = 123456789;

  pb::WorkerReport report_;
  pb::Checkpoint share_;
};

class HollowSlave {
 public:
  HollowSlave(Network& network, const Addresses& master, pb::Heartbeat identity)
      : master_(network, master), core_(std::move(identity), kLongestWait) {}

  int descriptor() const { return master_.descriptor(); }
  bool isDue(Time now) const { return now >= due_; }

  void step(Time now) {
    if (master_.update()) core_.onConnected();
    // A send may swallow the signal for a reply that has come.
    for (bool hasSent = true; hasSent;) {
      while (const std::optional<pb::Reply> reply = master_.receive()) core_.onAssignment(reply->assignment(), now);
      for (const SlaveCore::Action& action : core_.advance(now)) carryOut(action, now);
      hasSent = core_.isHeartbeatDue(now);
      pb::Request request;
      if (hasSent) *request.mutable_heartbeat() = core_.makeHeartbeat(now);
      if (hasSent) master_.send(request);
    }
    due_ = core_.nextDeadline();
  }

 private:
  void carryOut(const SlaveCore::Action& action, Time now) {
    const WorkerKey key(action.order.id());
    if (action.kind == SlaveCore::Action::Kind::Launch) {
      workers_.emplace(key, action.order);
      core_.onSpawned(key, 1, now);
    } else if (action.kind == SlaveCore::Action::Kind::Direct) {
      workers_.at(key).obey(action.order.directive());
    } else {
      fail("the master stopped a worker, so it could not keep up");
    }
    core_.onReport(key, workers_.at(key).report(), now);
  }

  MasterConnection master_;
  SlaveCore core_;
  std::map<WorkerKey, HollowWorker> workers_;
  Time due_;
};

pb::Request submission(const Shape& shape, int number) {
  pb::Request request;
  pb::Submission& submission = *request.mutable_submit();
  submission.set_run_id(randomHex(kRunIdDigits));
  submission.mutable_package()->set_format_version(kPackageFormat);
  pb::PackageFile& file = *submission.mutable_package()->add_files();
  file.set_path("bin/hollow");
  file.set_sha256(std::string(64, '0'));
  pb::Plan& plan = *submission.mutable_plan();
  plan.set_name(fmt::format("hollow-{}", number));
  plan.set_guarantee(pb::EXACTLY_ONCE);
  plan.set_slaves(shape.spread);
  for (const char* name : {"a", "b", "c", "d"}) {
    pb::UnitPlan& unit = *plan.add_units();
    unit.set_name(name);
    unit.set_tasks(shape.tasks / 4);
  }
  plan.mutable_units(0)->set_is_input(true);
  pb::Setting& interval = *plan.add_config();
  interval.set_key("millrace.checkpoint-ms");
  interval.set_value(std::to_string(shape.checkpointMillis));
  return request;
}

double cpuSecondsOf(int pid) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(pid, &clock) != 0 || ::clock_gettime(clock, &time) != 0)
    fail("there is no process {}", pid);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

void measure(const Shape& shape) {
  MasterClient master(ClusterLocation{});
  pb::Request slaves;
  slaves.set_list_slaves(true);
  pb::Request list;
  list.set_list_topologies(true);
  const auto await = [](const char* what, const std::function<bool()>& condition) {
    for (const Time end = Clock::now() + 60s; !condition(); std::this_thread::sleep_for(200ms)) {
      if (Clock::now() > end) fail("gave up waiting for {}", what);
    }
  };
  await("the slaves", [&] { return master.call(slaves).slaves_size() == shape.slaves; });
  Duration slowest{};
  for (int number = 0; number < shape.topologies; ++number) {
    const Time began = Clock::now();
    // The answer comes once the run is placed and stored.
    const pb::TopologyView view = master.call(submission(shape, number)).topologies(0);
    slowest = std::max(slowest, Clock::now() - began);
    if (!view.waiting_for().empty()) fail("it was not placed: {}", view.waiting_for());
  }
  const auto idOf = [](const pb::TopologyView& view) { return view.checkpoint().id(); };
  await("checkpoints", [&] {
    return std::ranges::all_of(master.call(list).topologies(), [&](const auto& view) { return idOf(view) > 1; });
  });
  const auto countCheckpoints = [&] {
    const pb::Reply reply = master.call(list);
    double count = 0;
    for (const pb::TopologyView& view : reply.topologies()) count += static_cast<double>(idOf(view));
    return count;
  };
  const double checkpointsBefore = countCheckpoints();
  const double cpuBefore = cpuSecondsOf(shape.masterPid);
  std::this_thread::sleep_for(std::chrono::seconds(shape.seconds));
  const double cores = (cpuSecondsOf(shape.masterPid) - cpuBefore) / shape.seconds;
  fmt::print("{} {} {}\n", toSeconds(slowest), cores, (countCheckpoints() - checkpointsBefore) / shape.seconds);
}

void run(const Shape& shape) {
  allowManyDescriptors();
  Network network(ClusterLocation().key());
  std::deque<HollowSlave> slaves;
  std::vector<pollfd> descriptors;
  for (int number = 0; number < shape.slaves; ++number) {
    pb::Heartbeat identity;
    identity.set_slave_id(randomHex(8));
    identity.set_incarnation(1);
    identity.set_host("127.0.0.1");
    identity.set_capacity(1024);
    descriptors.push_back(
        {slaves.emplace_back(network, ClusterLocation().addresses(), identity).descriptor(), POLLIN, 0});
  }
  std::future<void> measuring = std::async(std::launch::async, measure, shape);
  while (measuring.wait_for(0s) != std::future_status::ready) {
    waitForDescriptors(descriptors, 1ms);
    for (std::size_t index = 0; index < slaves.size(); ++index) {
      const Time now = Clock::now();
      if (descriptors[index].revents != 0 || slaves[index].isDue(now)) slaves[index].step(now);
    }
  }
  measuring.get();
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) {
  millrace::Shape shape;
  millrace::CommandLine("Stands in for the slaves of the cluster under $MILLRACE_HOME.")
      .add("count", shape.slaves, "slaves")
      .add("topologies", shape.topologies, "to submit")
      .add("tasks", shape.tasks, "of each")
      .add("spread", shape.spread, "slaves for each")
      .add("checkpoint-ms", shape.checkpointMillis, "between checkpoints")
      .add("seconds", shape.seconds, "to measure for")
      .require("pid", shape.masterPid, "the master's")
      .parse(argc, argv);
  try {
    millrace::run(shape);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
