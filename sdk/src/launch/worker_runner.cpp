#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/fail.h"
#include "base/process.h"
#include "client/console.h"
#include "client/master_services.h"
#include "client/package.h"
#include "control/failure.h"
#include "launch/last_words.h"
#include "launch/runners.h"
#include "launch/unit_marks.h"
#include "launch/worker_contract.h"
#include "runtime/crash_reporter.h"
#include "runtime/engine.h"
#include "runtime/task_printing.h"
#include "storage/state_directory.h"
#include "storage/stored_pieces.h"
#include "transport/message_pipe.h"
#include "transport/tuple_transport.h"

namespace millrace {
namespace {

using namespace worker_contract;

/// Runs when the library is loaded, so that a worker that is stopped, or still in its `main`, dies with its slave too.
const bool kIsWorker = []() noexcept {
  const char* slave = std::getenv(kVariable);
  if (slave == nullptr) return false;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The worker's own children are no workers.
  ::unsetenv(kVariable);
  for (const int fd : {kControlDescriptor, kCrashDescriptor}) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
  return true;
}();

void sayLastWords(const pb::Failure& failure) { leaveLastWords(kCrashDescriptor, &failure); }

std::unique_ptr<PieceStore> openFolder(const pb::WorkerSetup& setup, const std::string& folder) {
  if (setup.launch().has_storage()) return std::make_unique<StoredPieces>(setup.launch().storage(), folder);
  return std::make_unique<MasterPieceStore>(parseAddresses(setup.masters()), ClusterKey(setup.cluster_key()), folder);
}

std::unique_ptr<PieceStore> openStore(const pb::WorkerSetup& setup) {
  const std::string& directory = setup.launch().submission().plan().state_dir();
  if (directory.empty()) return openFolder(setup, checkpointFolder(setup.id().run_id()));
  if (!fs::exists(StateDirectory::piecesIn(directory))) {
    fail("the state directory '{}' must be one that the master and all slaves share, and a slave cannot see it",
         directory);
  }
  return std::make_unique<DirectoryPieceStore>(StateDirectory::piecesIn(directory), true);
}

EngineSetup engineSetup(const TopologyBuilder& builder, const pb::WorkerSetup& setup, PieceStore& store,
                        PieceStore& lateStore, PublicCache& cache) {
  const pb::Launch& launch = setup.launch();
  EngineSetup engine;
  engine.builder = &builder;
  engine.layout = std::make_shared<Layout>(launch.submission().plan());
  engine.workerOfTask.assign(launch.worker_of_task().begin(), launch.worker_of_task().end());
  engine.id = setup.id();
  engine.briefing = launch.briefing();
  engine.store = &store;
  engine.lateStore = &lateStore;
  engine.cache = &cache;
  engine.bundlesSmallStates = launch.has_storage();
  engine.cluster = {setup.masters(), setup.cluster_key()};
  engine.leaveTrail = std::bind_front(leaveLastWords, kCrashDescriptor);
  for (const pb::PackageFile& file : launch.submission().package().files()) {
    if (!file.path().starts_with(kResourceFolder)) continue;
    engine.resources.emplace(file.path().substr(kResourceFolder.size()), fs::path(setup.directory()) / file.path());
  }
  return engine;
}

/// Joins an engine to its slave and to the other workers.
class Worker {
 public:
  Worker(const TopologyBuilder& builder, MessagePipe& slave, const pb::WorkerSetup& setup)
      : slave_(slave),
        network_(ClusterKey(setup.cluster_key())),
        transport_(network_, setup),
        store_(openStore(setup)),
        lateStore_(openFolder(setup, lateFolder(setup.launch().briefing().lineage()))),
        cache_(parseAddresses(setup.masters()), ClusterKey(setup.cluster_key())),
        engine_(engineSetup(builder, setup, *store_, *lateStore_, cache_), &transport_, wakeup_) {}
  ~Worker() { transport_.stop(); }

  /// Returns when the slave says to stop, and the tasks have.
  void serve() {
    while (!slave_.isClosed()) {
      wakeup_.clear();
      for (pb::Directive directive; slave_.receive(directive);) obey(directive);
      slave_.flush();
      if (!slave_.hasUnsent()) report();
      const auto events = static_cast<short>(POLLIN | (slave_.hasUnsent() ? POLLOUT : 0));
      std::array<pollfd, 2> descriptors{{{slave_.fd(), events, 0}, {wakeup_.fd(), POLLIN, 0}}};
      if (!slave_.isClosed()) waitForDescriptors(descriptors, nextReport_ - Clock::now());
    }
    if (!engine_.stop(kStopPatience)) std::_Exit(EXIT_FAILURE);
  }

 private:
  void obey(const pb::Directive& directive) {
    if (directive.has_start() && !transport_.isStarted()) {
      transport_.start(directive.start(), engine_, std::bind_front(&Engine::fail, &engine_));
    }
    engine_.apply(directive);
  }

  void report() {
    pb::WorkerReport report = engine_.report();
    if (report.stage() == pb::WorkerReport::READY) *report.mutable_endpoint() = transport_.endpoint();
    slave_.send(report);
    // Often at first, so that the status soon shows whether tuples flow.
    const Time now = Clock::now();
    if (report.stage() < pb::WorkerReport::RUNNING) startedAt_ = now;
    nextReport_ = now + (report.stage() < pb::WorkerReport::RUNNING
                             ? kReportPeriod
                             : std::clamp<Duration>(now - startedAt_, 25ms, kReportPeriod));
  }

  MessagePipe& slave_;
  Wakeup wakeup_;
  Network network_;
  TupleTransport transport_;
  std::unique_ptr<PieceStore> store_;
  std::unique_ptr<PieceStore> lateStore_;
  MasterCache cache_;
  Engine engine_;
  Time startedAt_;
  Time nextReport_;
};

pb::WorkerSetup awaitSetup(MessagePipe& slave) {
  pb::WorkerSetup setup;
  while (!slave.receive(setup)) {
    if (slave.isClosed()) fail("the slave stopped this worker before it had started");
    std::array<pollfd, 1> descriptors{{{slave.fd(), POLLIN, 0}}};
    waitForDescriptors(descriptors, 1s);
  }
  if (setup.protocol_version() != kProtocolVersion) {
    fail("the slave speaks protocol {}, and the topology was built for protocol {}", setup.protocol_version(),
         kProtocolVersion);
  }
  return setup;
}

}  // namespace

bool isSlavesWorker() { return kIsWorker; }

void runAsWorker(const TopologyBuilder& builder) {
  // Closed only by the end of the process, which the slave watches for.
  MessagePipe slave{Descriptor(kControlDescriptor)};
  try {
    // As in a local run, writing to a closed pipe is an error that the unit can handle.
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    const CrashReporter crashReporter(sayLastWords);
    Console console;
    const pb::WorkerSetup setup = awaitSetup(slave);
    UnitMarks marks(setup.id().run_id());
    std::mutex printingMutex;
    const TaskPrinting printing([&](std::string_view text) {
      const Activity* const activity = currentActivity();
      const std::lock_guard lock(printingMutex);
      return console.print(activity != nullptr ? marks.mark(activity->unit, text) : std::string(text));
    });
    checkSameGraph(builder, setup.launch().submission().plan());
    Worker(builder, slave, setup).serve();
  } catch (const std::exception& error) {
    sayLastWords(makeFailure(pb::Failure::SETUP, error.what()));
    std::_Exit(EXIT_FAILURE);
  }
  std::exit(EXIT_SUCCESS);
}

}  // namespace millrace
