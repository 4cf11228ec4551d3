// A link with a delay and a rate limit between two new TAP devices, for kernels without netem.
// Each line of standard input, "DELAY_MS MEGABITS", sets both for each direction, and is echoed. It ends with that
// input.
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <deque>
#include <exception>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>

namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

struct Shape {
  std::int64_t delayMillis = 0;
  std::int64_t megabits = 0;
};

int openTap(std::string_view name) {
  ifreq request{};
  request.ifr_flags = IFF_TAP | IFF_NO_PI;
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  const int tap = ::open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
  if (tap < 0 || ::ioctl(tap, TUNSETIFF, &request) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a TAP device");
  }
  return tap;
}

class Direction {
 public:
  Direction(int from, int to) : from_(from), to_(to) {}

  void receive(const Shape& shape) {
    std::array<char, 2048> buffer{};
    for (int i = 0; i < kBurst; ++i) {
      const ssize_t size = ::read(from_, buffer.data(), buffer.size());
      if (size <= 0) return;
      const auto now = Clock::now();
      if (idleAt_ - now > kLongestQueue) continue;
      idleAt_ = std::max(idleAt_, now);
      if (shape.megabits > 0) idleAt_ += std::chrono::nanoseconds(size * 8000 / shape.megabits);
      frames_.push_back({idleAt_ + std::chrono::milliseconds(shape.delayMillis),
                         std::string(buffer.data(), static_cast<std::size_t>(size))});
    }
  }

  /// Returns when the next frame is due.
  Clock::time_point deliver() {
    const auto now = Clock::now();
    for (; !frames_.empty() && frames_.front().due <= now; frames_.pop_front()) {
      // A device that is down loses the frame, as a real one would.
      [[maybe_unused]] const ssize_t written = ::write(to_, frames_.front().bytes.data(), frames_.front().bytes.size());
    }
    return frames_.empty() ? now + 1h : frames_.front().due;
  }

 private:
  struct Frame {
    Clock::time_point due;
    std::string bytes;
  };

  static constexpr int kBurst = 256;
  /// Like a router's buffer: what would wait longer is dropped.
  static constexpr auto kLongestQueue = 200ms;

  int from_;
  int to_;
  Clock::time_point idleAt_;
  std::deque<Frame> frames_;
};

void carry(int left, int right) {
  Direction there(left, right);
  Direction back(right, left);
  Shape shape;
  std::array<pollfd, 3> watched{{{STDIN_FILENO, POLLIN, 0}, {left, POLLIN, 0}, {right, POLLIN, 0}}};
  while (true) {
    const auto due = std::min(there.deliver(), back.deliver());
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now());
    ::poll(watched.data(), watched.size(), static_cast<int>(std::max(wait, 0ms).count()));
    if (watched[0].revents != 0) {
      if (!(std::cin >> shape.delayMillis >> shape.megabits)) return;
      std::cout << shape.delayMillis << ' ' << shape.megabits << '\n' << std::flush;
    }
    if (watched[1].revents != 0) there.receive(shape);
    if (watched[2].revents != 0) back.receive(shape);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: test_wire DEVICE DEVICE\n";
    return 2;
  }
  try {
    carry(openTap(argv[1]), openTap(argv[2]));
  } catch (const std::exception& error) {
    std::cerr << "test_wire: " << error.what() << '\n';
    return 1;
  }
}
