#include "transport/tuple_transport.h"

#include <millrace/detail/packing.h>
#include <millrace/limits.h>
#include <pthread.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/file.h"
#include "control/failure.h"

namespace millrace {
namespace {

constexpr Duration kTickPeriod = 50ms;

/// A socket's path holds only 107 bytes, so it goes through a descriptor of the directory.
std::string ipcAddress(const Descriptor& directory) {
  return fmt::format("ipc:///proc/self/fd/{}/{}", directory.get(), kIpcSocketName);
}

Descriptor openDirectory(const std::string& path) {
  return Descriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

zmq::socket_t unboundedSocket(Network& network, zmq::socket_type type) {
  // Credit is the bound. ZeroMQ's own would count messages, and block the sender.
  zmq::socket_t socket = network.socket(type);
  socket.set(zmq::sockopt::sndhwm, 0);
  socket.set(zmq::sockopt::rcvhwm, 0);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(limits::kTupleBytes + (1 << 20)));
  return socket;
}

zmq::message_t share(zmq::message_t& message) {
  zmq::message_t copy;
  copy.copy(message);
  return copy;
}

pb::FrameHeader channelHeader(pb::FrameHeader::Kind kind, TaskId sender, TaskId receiver, std::uint64_t number) {
  pb::FrameHeader header;
  header.set_kind(kind);
  header.set_sender(sender);
  header.set_receiver(receiver);
  header.set_number(number);
  return header;
}

}  // namespace

TupleTransport::TupleTransport(Network& network, const pb::WorkerSetup& setup)
    : network_(network),
      id_(setup.id()),
      workerOfTask_(setup.launch().worker_of_task().begin(), setup.launch().worker_of_task().end()) {
  listeners_.push_back(unboundedSocket(network, zmq::socket_type::pull));
  const PortRange ports{static_cast<std::uint16_t>(setup.first_port()), static_cast<std::uint16_t>(setup.last_port())};
  const Address bound = network.listen(listeners_.back(), setup.bind_host(), ports);
  endpoint_.set_tcp_address(Address{setup.host(), bound.port}.toString());
  if (!setup.use_ipc()) return;
  directory_ = openDirectory(setup.directory());
  listeners_.push_back(unboundedSocket(network, zmq::socket_type::pull));
  listeners_.back().bind(ipcAddress(directory_));
  endpoint_.set_ipc_directory(setup.directory());
  endpoint_.set_boot_id(readFile("/proc/sys/kernel/random/boot_id"));
}

void TupleTransport::start(const pb::Start& start, Exchange& local, OnBroken onBroken) {
  for (const pb::Endpoint& endpoint : start.peers()) {
    const bool isSelf = peers_.size() == id_.index();
    Peer& peer = peers_.emplace_back();
    if (!isSelf) connect(peer, endpoint);
  }
  receiver_ = std::thread([this, &local, onBroken = std::move(onBroken)] { receiveUntilStopped(local, onBroken); });
}

void TupleTransport::stop() {
  stopping_ = true;
  wakeup_.signal();
  if (receiver_.joinable()) receiver_.join();
}

void TupleTransport::connect(Peer& peer, const pb::Endpoint& endpoint) {
  peer.socket = unboundedSocket(network_, zmq::socket_type::push);
  peer.address = endpoint.tcp_address();
  if (directory_ && endpoint.boot_id() == endpoint_.boot_id()) peer.directory = openDirectory(endpoint.ipc_directory());
  if (peer.directory && ::faccessat(peer.directory.get(), kIpcSocketName, W_OK, 0) == 0) {
    peer.socket.set(zmq::sockopt::sndbuf, 1 << 20);
    peer.socket.connect(ipcAddress(peer.directory));
  } else {
    peer.gauge.emplace(network_, peer.socket);
    network_.connect(peer.socket, Address::parse(peer.address));
  }
}

void TupleTransport::send(TaskId receiver, Batch batch) {
  const auto kind = static_cast<pb::FrameHeader::Kind>(pb::FrameHeader::TUPLES + static_cast<int>(batch.kind));
  pb::FrameHeader header = channelHeader(kind, batch.sender, receiver, batch.checkpoint);
  header.set_starved(batch.starved);
  if (batch.kind == Batch::Kind::Watermark) header.set_time(batch.mark.watermark);
  header.set_is_idle(batch.mark.isIdle);
  header.set_asks_for_watermark(batch.asksForWatermark);
  sendInOrder(workerOfTask_[receiver], std::move(header), batch.records);
}

void TupleTransport::grant(TaskId sender, TaskId receiver, std::uint64_t limit) {
  sendInOrder(workerOfTask_[sender], channelHeader(pb::FrameHeader::CREDIT, sender, receiver, limit), {});
}

void TupleTransport::acknowledge(TaskId input, std::string_view acks) {
  sendInOrder(workerOfTask_[input], channelHeader(pb::FrameHeader::ACKS, 0, input, 0), acks);
}

void TupleTransport::tellTime(TaskId task, TimeNews news) {
  pb::FrameHeader header = channelHeader(pb::FrameHeader::TIME_NEWS, news.from, task, 0);
  header.set_time(news.time);
  sendInOrder(workerOfTask_[task], std::move(header), {});
}

zmq::message_t TupleTransport::frame(std::uint32_t worker, pb::FrameHeader& header, std::string_view records) const {
  header.set_run_id(id_.run_id());
  header.set_attempt(id_.attempt());
  header.set_from_worker(id_.index());
  header.set_to_worker(worker);
  const auto headerSize = static_cast<std::uint32_t>(header.ByteSizeLong());
  zmq::message_t message(sizeof headerSize + headerSize + kBatchHeadroom + records.size());
  char* out = detail::store(message.data<char>(), headerSize);
  header.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(out));
  std::ranges::copy(records, std::fill_n(out + headerSize, kBatchHeadroom, '\0'));
  return message;
}

void TupleTransport::sendInOrder(std::uint32_t worker, pb::FrameHeader header, std::string_view records) {
  Peer& peer = peers_[worker];
  const std::lock_guard lock(peer.mutex);
  *header.mutable_link() = peer.link.stamp();
  header.set_round_trip_micros(static_cast<std::uint32_t>(peer.roundTrip / 1us));
  zmq::message_t message = frame(worker, header, records);
  peer.link.keep(share(message));
  trySend(peer.socket, std::move(message));
}

void TupleTransport::sendStatus(std::uint32_t worker) {
  pb::FrameHeader header;
  *header.mutable_link() = peers_[worker].link.status();
  trySend(peers_[worker].socket, frame(worker, header, {}));
}

void TupleTransport::receiveUntilStopped(Exchange& local, const OnBroken& onBroken) {
  constexpr int kBurst = 64;
  ::pthread_setname_np(::pthread_self(), "receiver");
  std::vector<zmq::pollitem_t> items{readable(wakeup_.fd())};
  for (zmq::socket_t& listener : listeners_) items.push_back(readable(listener));
  try {
    for (Time nextTick = Clock::now(); !stopping_;) {
      waitForSockets(items, nextTick - Clock::now());
      for (std::size_t i = 0; i < listeners_.size(); ++i) {
        for (int count = 0; count < kBurst && items[i + 1].revents != 0; ++count) {
          std::optional<zmq::message_t> message = tryReceive(listeners_[i]);
          if (!message) break;
          receive(std::move(*message), local);
        }
      }
      if (Clock::now() < nextTick) continue;
      tick(onBroken);
      nextTick = Clock::now() + kTickPeriod;
    }
  } catch (const std::exception& error) {
    onBroken(makeFailure(pb::Failure::LOSS, fmt::format("cannot receive tuples: {}", error.what())));
  }
}

void TupleTransport::receive(zmq::message_t message, Exchange& local) {
  const auto owner = std::make_shared<zmq::message_t>(std::move(message));
  const std::string_view bytes = owner->to_string_view();
  if (bytes.size() < sizeof(std::uint32_t)) return;
  const auto headerSize = detail::load<std::uint32_t>(bytes.data());
  const std::size_t recordsAt = sizeof headerSize + headerSize + kBatchHeadroom;
  pb::FrameHeader header;
  // What was queued for an earlier process on this port can still arrive.
  if (bytes.size() < recordsAt ||
      !header.ParseFromArray(bytes.data() + sizeof headerSize, static_cast<int>(headerSize)) ||
      header.run_id() != id_.run_id() || header.attempt() != id_.attempt() || header.to_worker() != id_.index()) {
    return;
  }
  {
    Peer& peer = peers_.at(header.from_worker());
    const std::lock_guard lock(peer.mutex);
    const auto verdict = peer.link.receive(header.link());
    if (verdict.resend) {
      for (zmq::message_t& kept : peer.link.unacknowledged()) trySend(peer.socket, share(kept));
    }
    if (verdict.answer) sendStatus(header.from_worker());
    if (!verdict.accept) return;
  }
  if (header.kind() == pb::FrameHeader::CREDIT) return local.grant(header.sender(), header.receiver(), header.number());
  if (header.kind() == pb::FrameHeader::ACKS) return local.acknowledge(header.receiver(), bytes.substr(recordsAt));
  if (header.kind() == pb::FrameHeader::TIME_NEWS)
    return local.tellTime(header.receiver(), {header.sender(), header.time()});
  const auto kind = static_cast<Batch::Kind>(header.kind() - pb::FrameHeader::TUPLES);
  local.send(header.receiver(), {kind,
                                 header.sender(),
                                 header.starved(),
                                 header.number(),
                                 bytes.substr(recordsAt),
                                 owner,
                                 {header.time(), header.is_idle()},
                                 header.asks_for_watermark(),
                                 std::chrono::microseconds(header.round_trip_micros())});
}

void TupleTransport::tick(const OnBroken& onBroken) {
  for (std::uint32_t worker = 0; worker < peers_.size(); ++worker) {
    Peer& peer = peers_[worker];
    std::unique_lock lock(peer.mutex);
    // The period, not the clock: time for which this process was paused says nothing about the peer.
    if (!peer.link.tick(kTickPeriod)) continue;
    sendStatus(worker);
    if (peer.gauge) peer.roundTrip = peer.gauge->read();
    if (!peer.link.isBroken()) continue;
    lock.unlock();
    pb::Failure failure = makeFailure(
        pb::Failure::LOSS,
        fmt::format("the worker at {} got no answer from the worker at {} for {} s; check the network between "
                    "them, and each slave's --host and --ports",
                    endpoint_.tcp_address(), peer.address, toSeconds(decltype(peer.link)::kPatience)));
    failure.set_unreachable_worker(worker);
    onBroken(std::move(failure));
  }
}

}  // namespace millrace
