#include "slave/identity.h"

#include <algorithm>
#include <sstream>

#include "base/clock.h"
#include "base/fail.h"
#include "base/text.h"

namespace millrace {

SlaveIdentity beginIncarnation(const fs::path& directory) {
  constexpr std::string_view kFormat = "millrace-slave-1";
  const fs::path file = directory / "identity";
  SlaveIdentity identity{randomHex(8)};
  if (fs::exists(file)) {
    std::string format;
    if (!(std::istringstream(readFile(file)) >> format >> identity.id >> identity.incarnation) || format != kFormat) {
      fail("'{}' is damaged or from a newer Millrace; remove it, and the slave takes a new id", file.string());
    }
  }
  // The clock tells apart two slaves that were started from copies of one directory.
  identity.incarnation = std::max(identity.incarnation + 1, static_cast<std::uint64_t>(unixMillis()));
  replaceFile(file, fmt::format("{} {} {}\n", kFormat, identity.id, identity.incarnation));
  return identity;
}

}  // namespace millrace
