#include <boost/program_options/value_semantic.hpp>

#include "base/flags.h"
#include "base/log.h"
#include "base/stop_signals.h"
#include "client/cluster_location.h"
#include "launch/daemon.h"
#include "master/server.h"

int main(int argc, char** argv) {
  using namespace millrace;
  namespace po = boost::program_options;

  std::string listen;
  std::string directory;
  ClusterLocation cluster;
  double slaveTimeout = 0;
  po::options_description flags("Options", 110);
  auto add = flags.add_options();
  add("listen", po::value(&listen)->value_name("HOST:PORT")->default_value(Address{"127.0.0.1"}.toString()),
      "where to take connections; port 0 takes the port of the last start, or else a free one");
  add("dir", po::value(&directory)->value_name("DIR"), "where to keep the store; by default master/ in $MILLRACE_HOME");
  add("key-file", po::value(&cluster.keyFile)->value_name("FILE"),
      "the cluster key, made if it is missing; by default $MILLRACE_KEY_FILE, or cluster.key in $MILLRACE_HOME");
  add("slave-timeout", po::value(&slaveTimeout)->value_name("SECONDS")->default_value(4),
      "how long a slave may be silent");

  std::string http;
  std::vector<std::string> httpHosts;
  OptionDeclarer web;
  web.add("http", http,
          "the HOST:PORT of the dashboard and the API; by default loopback and the port after --listen's");
  web.add("http-host", httpHosts, "further names that browsers reach it by");
  addOptionFlags(flags, web);

  return runDaemon(argc, argv, "master", "Takes topologies, and runs them on the slaves that join it.", flags, [&] {
    const StopSignals signals;
    Server server({directory.empty() ? millraceHome() / "master" : fs::absolute(directory), cluster.keyPath(),
                   Address::parse(listen), timeoutFlag("slave-timeout", slaveTimeout),
                   http.empty() ? std::nullopt : std::optional(Address::parse(http)), httpHosts});
    server.run(signals.fd());
    logging::info("stopped");
  });
}
