#include "transport/message_pipe.h"

#include <millrace/detail/packing.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace millrace {

void MessagePipe::send(const google::protobuf::MessageLite& message) {
  const auto size = static_cast<std::uint32_t>(message.ByteSizeLong());
  outgoing_.append(reinterpret_cast<const char*>(&size), sizeof size);
  message.AppendToString(&outgoing_);
  flush();
}

void MessagePipe::flush() {
  while (hasUnsent()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        ::send(fd(), outgoing_.data() + sent_, outgoing_.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (count < 0 && errno == EAGAIN) return;
    if (count < 0) break;
    sent_ += static_cast<std::size_t>(count);
  }
  outgoing_.clear();
  sent_ = 0;
}

void MessagePipe::closeSending() { ::shutdown(fd(), SHUT_WR); }

bool MessagePipe::receive(google::protobuf::MessageLite& message) {
  constexpr std::size_t kPrefix = sizeof(std::uint32_t);
  constexpr std::size_t kLargestMessage = std::size_t{256} << 20;
  while (!closed_) {
    const std::size_t size = incoming_.size() < kPrefix ? 0 : detail::load<std::uint32_t>(incoming_.data());
    if (incoming_.size() >= kPrefix + size) {
      closed_ = !message.ParseFromArray(incoming_.data() + kPrefix, static_cast<int>(size));
      incoming_.erase(0, kPrefix + size);
      return !closed_;
    }
    std::array<char, 16384> buffer;
    const ssize_t count = TEMP_FAILURE_RETRY(::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT));
    if (count < 0 && errno == EAGAIN) return false;
    closed_ = count <= 0 || size > kLargestMessage;
    if (!closed_) incoming_.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return false;
}

}  // namespace millrace
