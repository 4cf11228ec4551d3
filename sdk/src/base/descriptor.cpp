#include "base/descriptor.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/fail.h"

namespace millrace {

void Descriptor::reset() {
  if (fd_ >= 0) ::close(std::exchange(fd_, -1));
}

Wakeup::Wakeup() : event_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!event_) failWithErrno("cannot create an event descriptor");
}

void Wakeup::signal() const { ::eventfd_write(fd(), 1); }

void Wakeup::clear() const {
  eventfd_t ignored = 0;
  ::eventfd_read(fd(), &ignored);
}

void waitForDescriptors(std::span<pollfd> descriptors, Duration timeout) {
  const auto millis = std::chrono::ceil<std::chrono::milliseconds>(std::max(timeout, Duration::zero()));
  if (::poll(descriptors.data(), descriptors.size(), static_cast<int>(millis.count())) < 0 && errno != EINTR) {
    failWithErrno("cannot poll");
  }
}

void setNonBlocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

void allowManyDescriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace millrace
