#include "slave/memory_watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>
#include <fstream>

#include "base/file.h"

namespace millrace {
namespace {

/// 0 for a process that has gone.
std::uint64_t residentBytes(int pid) {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::uint64_t ofFiles = 0;
  std::ifstream(fmt::format("/proc/{}/statm", pid)) >> mapped >> resident >> ofFiles;
  return (resident - ofFiles) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

void MemoryWatch::findSessions() {
  sessions_.clear();
  for (const fs::path& entry : listDirectory("/proc")) {
    const std::string name = entry.filename();
    int pid = 0;
    std::from_chars(name.data(), name.data() + name.size(), pid);
    if (const int session = pid > 0 ? ::getsid(pid) : 0; session > 0 && session != pid)
      sessions_[session].push_back(pid);
  }
}

std::uint64_t MemoryWatch::bytesOf(int worker, Time now) {
  if (now >= nextSearch_) {
    nextSearch_ = now + 10 * kPeriod;
    findSessions();
  }
  std::uint64_t bytes = residentBytes(worker);
  for (const int pid : sessions_[worker]) bytes += residentBytes(pid);
  return bytes;
}

}  // namespace millrace
