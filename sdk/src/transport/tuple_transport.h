#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "base/descriptor.h"
#include "proto/slave.pb.h"
#include "runtime/exchange.h"
#include "transport/network.h"
#include "transport/reliable_link.h"
#include "transport/round_trip_gauge.h"

namespace millrace {

inline constexpr const char* kIpcSocketName = ".millrace-tuples";

/// Carries batches and credit between one worker and the others of its attempt, over PUSH/PULL: through ipc sockets to
/// those on this host, and encrypted TCP to the rest. Senders push from their own threads. One thread receives, and
/// never waits for a task.
class TupleTransport final : public Exchange {
 public:
  using OnBroken = std::function<void(pb::Failure)>;

  /// Starts to listen.
  TupleTransport(Network& network, const pb::WorkerSetup& setup);
  ~TupleTransport() { stop(); }

  const pb::Endpoint& endpoint() const { return endpoint_; }

  /// Connects to the peers, and delivers what they send to `local` until `stop`.
  void start(const pb::Start& start, Exchange& local, OnBroken onBroken);
  bool isStarted() const { return receiver_.joinable(); }
  void stop();

  void send(TaskId receiver, Batch batch) override;
  void grant(TaskId sender, TaskId receiver, std::uint64_t limit) override;
  void acknowledge(TaskId input, std::string_view acks) override;
  void tellTime(TaskId task, TimeNews news) override;

 private:
  struct Peer {
    std::mutex mutex;
    zmq::socket_t socket;
    ReliableLink<zmq::message_t> link;
    std::string address;
    /// Only over TCP.
    std::optional<RoundTripGauge> gauge;
    Duration roundTrip{};
    /// Stands for the peer's directory in the path of its ipc socket.
    Descriptor directory;
  };

  void connect(Peer& peer, const pb::Endpoint& endpoint);
  zmq::message_t frame(std::uint32_t worker, pb::FrameHeader& header, std::string_view records) const;
  void sendInOrder(std::uint32_t worker, pb::FrameHeader header, std::string_view records);
  /// Needs the peer's mutex.
  void sendStatus(std::uint32_t worker);

  void receiveUntilStopped(Exchange& local, const OnBroken& onBroken);
  void receive(zmq::message_t message, Exchange& local);
  void tick(const OnBroken& onBroken);

  Network& network_;
  const pb::WorkerId id_;
  const std::vector<std::uint32_t> workerOfTask_;
  pb::Endpoint endpoint_;
  Descriptor directory_;
  std::vector<zmq::socket_t> listeners_;
  std::deque<Peer> peers_;
  std::atomic<bool> stopping_{false};
  Wakeup wakeup_;
  std::thread receiver_;
};

}  // namespace millrace
