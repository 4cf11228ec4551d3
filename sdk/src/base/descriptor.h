#pragma once

#include <poll.h>

#include <span>
#include <utility>

#include "base/clock.h"

namespace millrace {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void reset();

 private:
  int fd_ = -1;
};

/// Lets any thread, or a signal handler, wake a thread that polls `fd()`.
class Wakeup {
 public:
  Wakeup();
  int fd() const { return event_.get(); }
  void signal() const;
  void clear() const;

 private:
  Descriptor event_;
};

/// `poll`, which may return early after a signal.
void waitForDescriptors(std::span<pollfd> descriptors, Duration timeout);

void setNonBlocking(int fd);

/// Raises the process's soft limit on descriptors to its hard one.
void allowManyDescriptors();

}  // namespace millrace
