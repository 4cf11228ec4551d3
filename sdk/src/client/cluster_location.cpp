#include "client/cluster_location.h"

#include <sstream>

#include "base/fail.h"
#include "base/process.h"

namespace millrace {

fs::path millraceHome() {
  if (const std::string home = environmentValue("MILLRACE_HOME"); !home.empty()) return fs::absolute(home);
  const std::string userHome = environmentValue("HOME");
  if (userHome.empty()) fail("neither MILLRACE_HOME nor HOME is set");
  return fs::path(userHome) / ".millrace";
}

Address readAddressFile(const fs::path& file) {
  std::string text;
  std::istringstream(readFile(file)) >> text;
  return Address::parse(text);
}

fs::path ClusterLocation::addressFile() const {
  if (!master.empty() || !environmentValue("MILLRACE_MASTER").empty()) return {};
  const fs::path file = addressFileIn(millraceHome() / "master");
  return fs::exists(file) ? file : fs::path();
}

Addresses ClusterLocation::addresses() const {
  if (const fs::path file = addressFile(); !file.empty()) return {readAddressFile(file)};
  const std::string given = master.empty() ? environmentValue("MILLRACE_MASTER") : master;
  return parseAddresses(given.empty() ? "127.0.0.1" : given);
}

fs::path ClusterLocation::keyPath() const {
  const std::string given = keyFile.empty() ? environmentValue("MILLRACE_KEY_FILE") : keyFile;
  return given.empty() ? millraceHome() / "cluster.key" : fs::path(given);
}

}  // namespace millrace
