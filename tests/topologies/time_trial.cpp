#include "tests/topologies/time_jobs.h"

// Usage: time_trial JOB SEED EVENTS DIRECTORY [FLAG]...
int main(int argc, char** argv) {
  using namespace millrace;
  if (argc < 5) return 2;
  TopologyBuilder builder(Mode::Local, "trial");
  const scenarios::TimeTrial trial{argv[1], static_cast<unsigned>(std::stoul(argv[2])), std::stoi(argv[3]),
                                   std::chrono::microseconds(400)};
  trial.build(builder, argv[4]);
  return TopologySubmitter::submit(builder, argc, argv);
}
