#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <iostream>
#include <thread>

#include "base/directory_lock.h"
#include "base/fail.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/master_client.h"
#include "client/narrator.h"

namespace millrace::cli {
namespace {

constexpr int kMostSlaves = 256;
constexpr std::string_view kSlavePrefix = "slave-";

bool waitUntil(const std::function<bool()>& condition, Duration patience) {
  for (const Time deadline = Clock::now() + patience; Clock::now() < deadline; std::this_thread::sleep_for(5ms)) {
    if (condition()) return true;
  }
  return false;
}

/// A master or slave with its files in one directory, started unless it is running already.
class Daemon {
 public:
  Daemon(const std::string& program, fs::path directory, const std::vector<std::string>& flags)
      : directory_(std::move(directory)) {
    if (const std::optional<pid_t> running = DirectoryLock::holder(directory_)) {
      pid_ = *running;
      return;
    }
    makePrivateDirectory(directory_);
    const File errors(directory_ / "errors.log", O_WRONLY | O_CREAT | O_TRUNC);
    SpawnOptions options;
    options.command = {thisExecutable().parent_path() / program,
                       "--dir",
                       directory_,
                       "--log-file",
                       directory_ / "daemon.log",
                       "--key-file",
                       directory_.parent_path() / "cluster.key"};
    options.command.insert(options.command.end(), flags.begin(), flags.end());
    options.descriptors = {-1, errors.fd(), errors.fd()};
    options.directory = "/";
    pid_ = spawn(options);
  }

  pid_t pid() const { return pid_; }

  /// Throws if it exits, or if `condition` takes too long.
  void await(const std::function<bool()>& condition) const {
    const auto isUp = [&] {
      int status = 0;
      if (::waitpid(pid_, &status, WNOHANG) != pid_) return condition();
      fail("the {} {}:\n{}", directory_.filename().string(), describeExit(status), readFile(directory_ / "errors.log"));
    };
    if (!waitUntil(isUp, 30s))
      fail("the {} did not come up; see '{}'", directory_.filename().string(), (directory_ / "daemon.log").string());
  }

 private:
  fs::path directory_;
  pid_t pid_ = 0;
};

ClusterLocation ownCluster(const fs::path& home) {
  return {readAddressFile(addressFileIn(home / "master")).toString(), home / "cluster.key"};
}

pb::Reply ask(const fs::path& home, void (pb::Request::*kind)(bool), Duration patience) {
  MasterClient master(ownCluster(home));
  master.setPatience(patience);
  pb::Request request;
  (request.*kind)(true);
  return master.call(request);
}

bool masterAnswers(const fs::path& home) {
  if (!fs::exists(addressFileIn(home / "master"))) return false;
  try {
    ask(home, &pb::Request::set_list_slaves, 200ms);
    return true;
  } catch (const Error&) {
    // Until the master has bound a port, the file may name one that is now someone else's.
    return false;
  }
}

void warnOfTopologies(const fs::path& home) {
  const pb::Reply reply = ask(home, &pb::Request::set_list_topologies, 3s);
  for (const pb::TopologyView& view : reply.topologies()) {
    if (view.is_over()) continue;
    logging::tell(fmt::format(
        "{} has not ended; at the next 'millrace up' it {}", view.name(),
        view.guarantee() == "none" && view.state() != "pending" ? "fails, since it cannot recover" : "starts again"));
  }
}

/// Returns how many were running.
std::size_t stopDaemons(const std::vector<fs::path>& directories) {
  const auto signalAll = [&](int number) {
    return static_cast<std::size_t>(std::ranges::count_if(directories, [&](const fs::path& directory) {
      const std::optional<pid_t> pid = DirectoryLock::holder(directory);
      // A holder in another pid namespace shows as 0, which would mean this process's group.
      return pid > 0 && ::kill(*pid, number) == 0;
    }));
  };
  const auto allStopped = [&] {
    return std::ranges::none_of(directories,
                                [](const fs::path& path) { return DirectoryLock::holder(path).has_value(); });
  };
  const std::size_t running = signalAll(SIGTERM);
  signalAll(SIGCONT);
  if (waitUntil(allStopped, 10s)) return running;
  signalAll(SIGKILL);
  if (!waitUntil(allStopped, 10s)) fail("some of the cluster's processes cannot be stopped");
  return running;
}

}  // namespace

int up(const Arguments& arguments) {
  if (arguments.slaves < 0 || arguments.slaves > kMostSlaves) fail("--slaves must be from 0 to {}", kMostSlaves);
  const fs::path home = millraceHome();
  makePrivateDirectory(home);
  Daemon("millrace-master", home / "master", {"--listen", "127.0.0.1:0"}).await([&] { return masterAnswers(home); });

  const std::string address = ownCluster(home).master;
  std::vector<Daemon> slaves;
  for (int number = 1; number <= arguments.slaves; ++number) {
    slaves.emplace_back("millrace-slave", home / fmt::format("{}{}", kSlavePrefix, number),
                        std::vector<std::string>{"--master", address});
  }
  pb::Reply joined = ask(home, &pb::Request::set_list_slaves, 3s);
  for (const Daemon& slave : slaves) {
    slave.await([&] {
      if (std::ranges::count(joined.slaves(), slave.pid(), &pb::SlaveView::pid) > 0) return true;
      joined = ask(home, &pb::Request::set_list_slaves, 3s);
      return false;
    });
  }
  std::cout << fmt::format("The cluster is up: a master at {} and {}, with their files in {}\n", address,
                           counted(joined.slaves().size(), "slave"), home.string());
  return exit_status::kSuccess;
}

int down(const Arguments& /*arguments*/) {
  const fs::path home = millraceHome();
  std::vector<fs::path> slaves = listDirectory(home);
  std::erase_if(slaves, [](const fs::path& path) { return !path.filename().string().starts_with(kSlavePrefix); });
  if (DirectoryLock::holder(home / "master") && masterAnswers(home)) warnOfTopologies(home);
  const std::size_t masters = stopDaemons({home / "master"});
  discard(addressFileIn(home / "master"));
  const std::size_t stopped = stopDaemons(slaves);
  if (masters + stopped == 0) {
    std::cout << fmt::format("No cluster is running under {}\n", home.string());
  } else {
    std::cout << fmt::format("Stopped {} and {}\n", counted(masters, "master"), counted(stopped, "slave"));
  }
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
