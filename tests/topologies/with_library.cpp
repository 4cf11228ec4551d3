// A topology that needs a library which is not among the system's.
#include "tests/topologies/scenario.h"

const char* privateGreeting();

class Greeter : public millrace::IOutput {
 public:
  void execute(const millrace::Tuple& /*tuple*/) override { std::cout << privateGreeting() << '\n'; }
};

int main(int argc, char** argv) {
  millrace::TopologyBuilder builder(millrace::Mode::Remote, "with_library");
  builder.put("count", 1);
  builder.setInput<millrace::scenarios::Numbers>("source");
  builder.setOutput<Greeter>("sink").shuffleGrouping("source");
  return millrace::TopologySubmitter::submit(builder, argc, argv);
}
