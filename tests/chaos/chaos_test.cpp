#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "tests/support/ledger.h"

namespace millrace::test {
namespace {

constexpr int kRows = 60000;
constexpr std::size_t kSlaves = 3;

/// A handle on a process of the test's own cluster. Unlike a pid, it cannot come to mean another process.
Descriptor handleOn(int pid) { return Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void send(const Descriptor& process, int signal) {
  ::syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

/// Returns how many TCP connections it cut.
int cutConnections(const Descriptor& process) {
  int cuts = 0;
  for (int fd = 0; fd < 128; ++fd) {
    const Descriptor socket(static_cast<int>(::syscall(SYS_pidfd_getfd, process.get(), fd, 0)));
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    if (!socket || ::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&peer), &size) != 0) continue;
    if (peer.ss_family == AF_INET && ::shutdown(socket.get(), SHUT_RDWR) == 0) ++cuts;
  }
  return cuts;
}

/// One run of the ledger, with blows at random times until it ends or has had enough.
class Round {
 public:
  Round(std::uint64_t seed, std::map<std::string, int>& blows) : random_(seed), blows_(blows) {}

  void play() {
    const auto submitter = cluster_.start(ledgerCommand(dir_, kRows, 6000) + Command{"--remote", "--slaves", "3"});
    submitter->awaitOut("the early input starts");
    for (int blow = 0; blow < 6 && !submitter->hasExited(); ++blow) {
      pause(500ms);
      strike();
    }
    ASSERT_EQ(submitter->wait().status, 0) << submitter->err();
    ASSERT_EQ(auditLedger(dir_, kRows), "exact") << submitter->err();
    blows_["restarts that followed"] += static_cast<int>(cluster_.status("ledger").restarts());
  }

 private:
  void pause(std::chrono::milliseconds longest) { std::this_thread::sleep_for(longest * (random_() % 1000) / 1000); }

  void strike() {
    const std::size_t slave = random_() % kSlaves;
    const std::array<std::string, 4> victims{"worker", "worker", "slave", "master"};
    const std::string& victim = victims[random_() % victims.size()];
    int pid = victim == "master" ? cluster_.master().pid() : cluster_.slave(slave).pid();
    if (victim == "worker") {
      const std::vector<std::string> children = linesOf(readFile(fmt::format("/proc/{0}/task/{0}/children", pid)));
      if (children.empty()) return;
      pid = std::stoi(children.front());
    }
    const Descriptor process = handleOn(pid);
    if (victim == "worker" && parentOf(pid) != cluster_.slave(slave).pid()) return;
    const auto kind = random_() % 4;
    if (kind == 0) {
      if (cutConnections(process) > 0) ++blows_["cut the connections of a " + victim];
    } else if (kind == 1) {
      ++blows_["SIGSTOP of a " + victim];
      send(process, SIGSTOP);
      pause(3000ms);
      send(process, SIGCONT);
    } else {
      ++blows_["SIGKILL of a " + victim];
      send(process, SIGKILL);
      pause(700ms);
      if (victim == "master") cluster_.startMaster();
      if (victim == "slave") cluster_.startSlave(slave);
    }
  }

  std::mt19937_64 random_;
  std::map<std::string, int>& blows_;
  TempDir dir_;
  Cluster cluster_{kSlaves, {"--ipc", "false", "--worker-timeout", "1.5"}, {"--slave-timeout", "1.5"}};
};

/// MILLRACE_SEED is the first round's seed, and MILLRACE_ROUNDS their number.
TEST(Chaos, NoRowIsLostOrDoubled) {
  const std::uint64_t first = numberFromEnvironment("MILLRACE_SEED", 0);
  const std::uint64_t rounds = numberFromEnvironment("MILLRACE_ROUNDS", 5);
  std::map<std::string, int> blows;
  for (std::uint64_t seed = first; seed < first + rounds; ++seed) {
    SCOPED_TRACE(fmt::format("MILLRACE_SEED={}", seed));
    ASSERT_NO_FATAL_FAILURE(Round(seed, blows).play());
  }
  for (const auto& [blow, count] : blows) std::cout << "chaos: " << count << '\t' << blow << '\n';
  std::cout << "chaos: " << rounds << "\trounds with 0 rows lost and 0 doubled\n";
}

}  // namespace
}  // namespace millrace::test
