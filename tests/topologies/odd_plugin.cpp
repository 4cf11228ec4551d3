// Built in several ways, each of which must be refused.
#include <millrace/plugin.h>

#include <cstdlib>

int missingFunction();

class Odd : public millrace::IOutput {
 public:
  void execute(const millrace::Tuple& /*tuple*/) override { missingFunction(); }
};

MILLRACE_UNIT(Odd, "odd", "cannot be loaded");

[[gnu::constructor]] static void mustNotRun() { std::abort(); }
