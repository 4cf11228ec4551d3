#include <algorithm>
#include <thread>

#include "base/fail.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/stop_signals.h"
#include "client/cluster_location.h"
#include "launch/daemon.h"
#include "slave/slave.h"

int main(int argc, char** argv) {
  using namespace millrace;
  namespace po = boost::program_options;

  if (argc > 1 && argv[1] == WorkerUser::kSwitchFlag) WorkerUser::becomeWorker({argv + 2, argv + argc});

  ClusterLocation cluster;
  std::string directory;
  std::string host;
  std::string bindHost;
  std::string ports;
  std::string workerUser;
  int workerMegabytes = 0;
  int capacity = 256 * static_cast<int>(std::max(std::thread::hardware_concurrency(), 4U));
  int cacheMegabytes = 1024;
  double workerTimeout = 4;
  bool useIpc = true;
  std::vector<std::string> labels;
  po::options_description flags("Options", 110);
  addClusterFlags(flags, cluster.master, cluster.keyFile);
  auto add = flags.add_options();
  add("dir", po::value(&directory)->value_name("DIR"),
      "where to keep packages and logs; by default slave/ in $MILLRACE_HOME");
  add("host", po::value(&host)->value_name("HOST"),
      "the name or address that other slaves reach it by; by default the address that faces the master");
  add("bind", po::value(&bindHost)->value_name("HOST"),
      "where workers listen, such as 0.0.0.0 or ::; by default at --host");
  add("ports", po::value(&ports)->value_name("FIRST-LAST"),
      "the ports that workers may listen on, one each; by default any");
  add("worker-user", po::value(&workerUser)->value_name("NAME"),
      "run workers as this user; the slave must run as root");
  add("worker-memory-mb", po::value(&workerMegabytes)->value_name("N"),
      "kill a worker that uses more, with the processes that it starts");
  add("capacity", po::value(&capacity)->value_name("TASKS")->default_value(capacity), "the most tasks to run at once");
  add("cache-mb", po::value(&cacheMegabytes)->value_name("N")->default_value(cacheMegabytes),
      "room for packages that are not in use");
  add("worker-timeout", po::value(&workerTimeout)->value_name("SECONDS")->default_value(workerTimeout),
      "how long a worker may be silent; raise it to hold one in a debugger");
  add("ipc", po::value(&useIpc)->value_name("BOOL")->default_value(useIpc, "true"),
      "reach workers on this host through ipc sockets, not TCP");

  OptionDeclarer lists;
  lists.add("label", labels, "names that units can ask for with onSlaves");
  addOptionFlags(flags, lists);

  return runDaemon(argc, argv, "slave", "Runs the workers that the master gives it.", flags, [&] {
    if (capacity < 1) fail("--capacity must be at least 1");
    if (cacheMegabytes < 0) fail("--cache-mb must be at least 0");
    if (workerMegabytes < 0) fail("--worker-memory-mb must be at least 0");
    const StopSignals signals;
    const Addresses masters = cluster.addresses();
    host = host.empty() ? localHostFacing(masters) : parseHost(host);
    if (Address{host}.isWildcard()) fail("other slaves cannot reach --host {}; give that as --bind", host);
    Slave slave({.directory = directory.empty() ? millraceHome() / "slave" : fs::absolute(directory),
                 .masters = masters,
                 .key = cluster.key(),
                 .host = host,
                 .bindHost = bindHost.empty() ? host : parseHost(bindHost),
                 .ports = ports.empty() ? PortRange() : PortRange::parse(ports),
                 .capacity = static_cast<std::uint32_t>(capacity),
                 .cacheBytes = static_cast<std::uint64_t>(cacheMegabytes) << 20,
                 .workerTimeout = timeoutFlag("worker-timeout", workerTimeout),
                 .useIpc = useIpc,
                 .labels = labels,
                 .workerUser = workerUser,
                 .workerMemoryBytes = static_cast<std::uint64_t>(workerMegabytes) << 20});
    slave.run(signals);
    logging::info("stopped");
  });
}
