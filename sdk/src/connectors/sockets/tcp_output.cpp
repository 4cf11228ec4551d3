#include <linux/sockios.h>
#include <millrace/outage.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "connectors/records/encoder.h"
#include "connectors/sockets/place.h"
#include "connectors/sockets/tcp.h"

namespace millrace {

class TcpOutput::Writing {
 public:
  Writing(const Options& options, TaskContext& task)
      : address_(options.connect),
        task_(task),
        encoder_(options.records),
        header_(encoder_.header(task)),
        outage_(task) {}

  void add(const Tuple& tuple) {
    constexpr std::size_t kBufferBytes = 64 << 10;
    encoder_.append(buffer_, tuple);
    buffer_ += '\n';
    if (buffer_.size() >= kBufferBytes) flush(false);
  }

  /// With `isLast`, waits until the peer's host has it all.
  void flush(bool isLast) {
    if (buffer_.empty() && !(isLast && socket_)) return;
    outage_.retry([&] {
      if (!socket_) {
        socket_ = connectTo(address_);
        send(header_);
      }
      send(buffer_);
      // A peer that has closed its end takes one write without complaint, though it may not be reading.
      if (isLast || await(POLLRDHUP, 0s)) awaitDelivery();
    });
    buffer_.clear();
  }

 private:
  [[noreturn]] void lose(int error) {
    socket_.reset();
    task_.counter("broken-connections").add();
    throw Unavailable(fmt::format("the connection to {} broke: {}", address_, std::generic_category().message(error)));
  }

  bool await(short events, Duration patience) const {
    std::array<pollfd, 1> ready{{{socket_->descriptor.get(), events, 0}}};
    waitForDescriptors(ready, patience);
    return ready[0].revents != 0;
  }

  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t size = ::send(socket_->descriptor.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size >= 0) {
        bytes.remove_prefix(static_cast<std::size_t>(size));
      } else if (errno != EAGAIN && errno != EINTR) {
        lose(errno);
      } else if (!await(POLLOUT, 1s)) {
        outage_.note(address_ + " is not reading");
        if (!task_.sleepFor(0s)) lose(ECANCELED);
      }
    }
  }

  void awaitDelivery() {
    for (int unacknowledged = 0;;) {
      if (const int error = takeError(*socket_); error != 0) lose(error);
      if (::ioctl(socket_->descriptor.get(), SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0) return;
      if (!task_.sleepFor(200us)) lose(ECANCELED);
    }
  }

  const std::string address_;
  TaskContext& task_;
  const Encoder encoder_;
  const std::string header_;
  Outage outage_;
  std::optional<TcpSocket> socket_;
  std::string buffer_;
};

void TcpOutput::Options::declare(OptionDeclarer& options) {
  options.require("connect", connect, "HOST:PORT to write to");
  records.declare(options);
}

TcpOutput::TcpOutput(Options options) : options_(std::move(options)) {}
TcpOutput::~TcpOutput() = default;

void TcpOutput::resolveOptions() { checkTcpAddress(options_.connect); }
void TcpOutput::declareState(StateDeclarer& state) { state.caveat(kOutputCaveat); }

void TcpOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  writing_ = std::make_unique<Writing>(options_, context());
}

void TcpOutput::execute(const Tuple& tuple) { writing_->add(tuple); }
void TcpOutput::idle() { writing_->flush(false); }
void TcpOutput::end() { writing_->flush(true); }

}  // namespace millrace
