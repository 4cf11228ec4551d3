#include "launch/errand.h"

#include <cstdlib>

#include "base/process.h"

namespace millrace {
namespace {

/// Read when the library is loaded, before `main` can start a child.
const Errand kErrand = []() noexcept {
  const std::string text = environmentValue(Errand::kVariable);
  ::unsetenv(Errand::kVariable);
  return text.empty() ? Errand() : Errand{static_cast<Errand::Kind>(text.front()), text.substr(1)};
}();

}  // namespace

const Errand& Errand::current() { return kErrand; }

}  // namespace millrace
