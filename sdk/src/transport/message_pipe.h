#pragma once

#include <google/protobuf/message_lite.h>

#include <string>

#include "base/descriptor.h"

namespace millrace {

/// Protobuf messages over the stream socket between a slave and a worker. Nothing blocks.
class MessagePipe {
 public:
  explicit MessagePipe(Descriptor socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }

  void send(const google::protobuf::MessageLite& message);
  /// Call when `fd()` is writable while `hasUnsent()`.
  void flush();
  bool hasUnsent() const { return sent_ < outgoing_.size(); }
  /// Lets the other end read the end of the stream.
  void closeSending();

  /// Returns false if no whole message has arrived.
  bool receive(google::protobuf::MessageLite& message);
  /// The other end has closed, or sent something that is no message.
  bool isClosed() const { return closed_; }

 private:
  Descriptor socket_;
  std::string outgoing_;
  std::size_t sent_ = 0;
  std::string incoming_;
  bool closed_ = false;
};

}  // namespace millrace
