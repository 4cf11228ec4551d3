#include "client/master_client.h"

#include <fmt/core.h>

#include "client/master_connection.h"

namespace millrace {

MasterClient::MasterClient(const Addresses& masters, ClusterKey key)
    : network_(std::make_unique<Network>(std::move(key))),
      connection_(std::make_unique<MasterConnection>(*network_, masters)),
      // Long enough for a standby to take over.
      patience_(masters.size() > 1 ? 20s : 3s) {}

MasterClient::MasterClient(const ClusterLocation& location) : MasterClient(location.addresses(), location.key()) {
  addressFile_ = location.addressFile();
}

MasterClient::~MasterClient() = default;

pb::Reply MasterClient::call(pb::Request request) {
  // Hashing or syncing a large file keeps a healthy master busy for a while.
  const bool isSlow = request.has_put() || request.has_get() || request.has_missing_files();
  const Duration callPatience = std::chrono::milliseconds(request.call().timeout_millis()) + 1s;
  const Duration answerPatience = request.has_call() ? callPatience : std::max<Duration>(patience_, isSlow ? 60s : 10s);
  constexpr Duration kSlice = 100ms;
  request.set_id(++lastId_);
  bool sent = false;
  for (Duration waited{};;) {
    if (connection_->update()) sent = false;
    // Whatever else answers at the address while the master is away is no reason for a patient caller to give up.
    if (patience_ != kForever) connection_->checkAccepted();
    while (std::optional<pb::Reply> reply = connection_->receive()) {
      if (reply->id() != request.id()) continue;
      if (reply->unavailable()) throw Unreachable(reply->error());
      if (!reply->error().empty()) throw Error(reply->error());
      return std::move(*reply);
    }
    if (!sent && connection_->isConnected()) sent = connection_->send(request);
    if (waited > (connection_->isConnected() ? answerPatience : patience_)) {
      throw Unreachable(
          fmt::format("cannot reach the master at {}. Start one with 'millrace up', or name it with --master",
                      connection_->address()));
    }
    if (shouldAbandon_ && shouldAbandon_()) throw Abandoned();
    std::vector<zmq::pollitem_t> items;
    connection_->addPollItems(items, !sent && connection_->isConnected());
    const Time before = Clock::now();
    waitForSockets(items, kSlice);
    // Time for which this process was suspended does not count against the master.
    waited += std::min(Clock::now() - before, 2 * kSlice);
  }
}

}  // namespace millrace
