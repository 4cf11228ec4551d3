#include "slave/worker_user.h"

#include <grp.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>

#include "base/fail.h"

namespace millrace {
namespace {

const passwd& accountOf(const std::string& name) {
  const passwd* const account = ::getpwnam(name.c_str());
  if (account == nullptr) fail("--worker-user: there is no user '{}'", name);
  return *account;
}

}  // namespace

WorkerUser::WorkerUser(std::string name, const fs::path& directory) : name_(std::move(name)) {
  const passwd& account = accountOf(name_);
  user_ = account.pw_uid;
  group_ = account.pw_gid;
  home_ = account.pw_dir;
  if (::geteuid() != 0)
    fail("--worker-user needs a slave that runs as root; without it, workers run as the slave's user");
  const fs::path workers = directory / "workers";
  makeDirectories(workers);
  for (const fs::path& path : {directory, workers})
    fs::permissions(path, fs::perms::group_exec | fs::perms::others_exec, fs::perm_options::add);
  SpawnOptions probe{{"/usr/bin/test", "-x", workers}, {}, {-1, -1, -1}, "/"};
  wrap(probe);
  int status = 0;
  if (TEMP_FAILURE_RETRY(::waitpid(spawn(probe), &status, 0)) < 0 || status != 0)
    fail(
        "the user '{}' cannot get to '{}'; choose a --dir outside private directories, such as /var/lib/millrace-slave",
        name_, directory.string());
}

void WorkerUser::handOver(const fs::path& directory) const {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_directory()) fs::permissions(entry, fs::perms{0755});
  }
  if (::chown(directory.c_str(), user_, group_) != 0)
    failWithErrno("cannot give '{}' to '{}'", directory.string(), name_);
}

void WorkerUser::wrap(SpawnOptions& options) const {
  options.environment.insert({{"HOME", home_}, {"USER", name_}, {"LOGNAME", name_}});
  std::vector<std::string> words{"/proc/self/exe", std::string(kSwitchFlag), name_};
  for (const auto& [variable, value] : std::exchange(options.environment, {}))
    words.insert(words.end(), {variable, value});
  words.emplace_back();
  options.command.insert(options.command.begin(), words.begin(), words.end());
}

void WorkerUser::becomeWorker(std::span<char* const> words) {
  try {
    const std::vector<std::string> all(words.begin(), words.end());
    const passwd& account = accountOf(all.at(0));
    const uid_t user = account.pw_uid;
    const gid_t group = account.pw_gid;
    if (::initgroups(all[0].c_str(), group) != 0 || ::setgid(group) != 0 || ::setuid(user) != 0 ||
        ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) {
      failWithErrno("cannot become the user '{}'", all[0]);
    }
    std::map<std::string, std::string> environment;
    std::size_t next = 1;
    for (; !all.at(next).empty(); next += 2) environment[all[next]] = all.at(next + 1);
    executeInstead({all.begin() + static_cast<std::ptrdiff_t>(next) + 1, all.end()}, environment);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace millrace
