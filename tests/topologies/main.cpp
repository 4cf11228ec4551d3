#include "tests/topologies/scenario.h"

int main(int argc, char** argv) {
  using namespace millrace;
  scenarios::Scenarios all;
  scenarios::addFlowScenarios(all);
  scenarios::addFaultScenarios(all);
  scenarios::addRecoveryScenarios(all);
  scenarios::addStormScenarios(all);
  if (argc < 2 || !all.contains(argv[1])) {
    std::cerr << "Usage: scenario NAME [FLAG]...\n";
    return 2;
  }
  TopologyBuilder builder(Mode::Local, argv[1]);
  builder.setSlave(2);
  all[argv[1]](builder);
  return TopologySubmitter::submit(builder, argc, argv);
}
