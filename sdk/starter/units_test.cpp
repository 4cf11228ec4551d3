#include "units.h"

#include <millrace/testing.h>

#include <iostream>

using namespace millrace;

bool splitPassesOverShortWords() {
  UnitSetup setup{.fields = {"sentence"}};
  setup.config.put("min-length", 3);
  UnitTest<Split> test(setup);
  test.execute({"to be or not"});
  return test.emitted() == TupleRows{{"not"}};
}

bool countOutlivesARestart() {
  UnitTest<Count> test({.fields = {"word"}});
  test.execute({"be"});
  test.restart();
  test.execute({"be"});
  test.finish();
  return test.emitted() == TupleRows{{"be", 2}};
}

int main() {
  int failures = 0;
  const auto check = [&](const char* name, bool passed) {
    std::cout << (passed ? "ok: " : "FAILED: ") << name << '\n';
    failures += passed ? 0 : 1;
  };
  check("split passes over short words", splitPassesOverShortWords());
  check("count outlives a restart", countOutlivesARestart());
  return failures;
}
