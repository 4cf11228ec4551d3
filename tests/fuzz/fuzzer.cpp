// libFuzzer's entry points. MILLRACE_FUZZ names the target, and its seeds are written to MILLRACE_CORPUS.
#include <cstdint>

#include "base/process.h"
#include "tests/fuzz/targets.h"

namespace {

const millrace::fuzz::Target& target() {
  static const auto& chosen = millrace::fuzz::targets().at(millrace::environmentValue("MILLRACE_FUZZ"));
  return chosen;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::filesystem::path corpus = millrace::environmentValue("MILLRACE_CORPUS");
  int number = 0;
  for (const std::string& seed : target().seeds())
    millrace::replaceFile(corpus / ("seed-" + std::to_string(++number)), seed);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target().parse({reinterpret_cast<const char*>(data), size});
  return 0;
}
