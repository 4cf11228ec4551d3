#include "transport/round_trip_gauge.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace millrace {

Duration RoundTripGauge::read() {
  while (const auto event = monitor_.next()) connection_ = event->kind == ZMQ_EVENT_CONNECTED ? event->value : -1;
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(connection_, IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  return std::chrono::microseconds(info.tcpi_rtt);
}

}  // namespace millrace
