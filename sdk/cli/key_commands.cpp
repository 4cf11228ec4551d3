#include <iostream>

#include "base/fail.h"
#include "cli/commands.h"
#include "client/narrator.h"

namespace millrace::cli {

int makeKey(const Arguments& arguments) {
  const fs::path file = arguments.cluster.keyPath();
  const bool wasThere = fs::exists(file);
  ClusterKey::loadOrCreate(file);
  std::cout << fmt::format("{} {}\n", wasThere ? "There is a key already in" : "Made a key in", file.string());
  return exit_status::kSuccess;
}

int replaceKey(const Arguments& arguments) {
  const fs::path file = arguments.cluster.keyPath();
  ClusterKey::replace(file);
  std::cout << fmt::format(
      "Replaced the key in {}. Copy the file to every host, then stop all daemons and start them again.\n"
      "Until then the cluster takes only the old key.\n",
      file.string());
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
