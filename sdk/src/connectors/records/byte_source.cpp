#include "connectors/records/byte_source.h"

#include <millrace/outage.h>
#include <poll.h>
#include <unistd.h>

#include "base/fail.h"

namespace millrace {

std::optional<std::size_t> DescriptorSource::read(std::span<char> buffer) {
  // Standard input is shared with other processes, so it is not made non-blocking.
  pollfd ready{descriptor_, POLLIN, 0};
  if (::poll(&ready, 1, 0) <= 0) return std::nullopt;
  const ssize_t size = ::read(descriptor_, buffer.data(), buffer.size());
  if (size >= 0) return size;
  if (errno == EAGAIN || errno == EINTR) return std::nullopt;
  throw Unavailable("cannot read: " + std::generic_category().message(errno));
}

}  // namespace millrace
