#include "base/log.h"
#include "base/stop_signals.h"
#include "launch/daemon.h"
#include "master/master.h"

int main(int argc, char** argv) {
  using namespace millrace;

  boost::program_options::options_description flags("Options", 110);
  boost::program_options::options_description secrets("Only in the config file or the environment", 110);
  const MasterFlags given(flags, secrets);
  const auto serve = [&] {
    const StopSignals signals;
    runMaster(given.options(), signals);
    logging::info("stopped");
  };
  return runDaemon(argc, argv, "master", "Takes topologies, and runs them on the slaves that join it.", flags, serve,
                   secrets);
}
