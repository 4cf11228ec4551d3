#include "master/server.h"

#include <array>
#include <thread>

#include "base/fail.h"
#include "base/log.h"
#include "base/text.h"
#include "client/cluster_location.h"

namespace millrace {
namespace {

constexpr Duration kTickPeriod = 100ms;
constexpr std::size_t kManySlaves = 100;
constexpr Duration kGatherPeriod = 2ms;
constexpr Duration kLongestWatch = 500ms;
constexpr std::int64_t kLargestRequest = 128 << 20;

}  // namespace

Server::Server(const MasterOptions& options, const ClusterKey& key, Database& database, MasterStore& store)
    : options_(options),
      key_(key),
      store_(store),
      term_(store.beginTerm()),
      output_(database),
      cache_(store),
      core_(term_, options.slaveTimeout, store.load(), Clock::now()),
      network_(key),
      socket_(network_.socket(zmq::socket_type::router)),
      monitor_(network_, socket_, ZMQ_EVENT_DISCONNECTED),
      advertised_(options.advertised),
      objects_(options, store) {
  // A reply that is dropped at the mark does no harm: every peer asks again.
  socket_.set(zmq::sockopt::sndhwm, 64);
  socket_.set(zmq::sockopt::rcvhwm, 64);
  socket_.set(zmq::sockopt::maxmsgsize, kLargestRequest);
  inheritRuns();
  listen();
  logging::info("leading in term {}", term_);
}

void Server::inheritRuns() {
  std::map<std::string, bool> runs;
  for (const Run& run : core_.runs()) {
    stateDirectories_.reclaim(*core_.findById(run.id()));
    runs[run.id()] = run.lifecycle().record().submitter_is_behind();
  }
  if (store_.isShared()) output_.takeOver(store_.generation(), runs);
}

void Server::listen() {
  const fs::path file = addressFileIn(options_.directory);
  std::optional<Address> bound;
  if (options_.listen.port == 0 && fs::exists(file)) {
    // The slaves and submitters of the last start still call at its port.
    try {
      bound = network_.listen(socket_, {options_.listen.host, readAddressFile(file).port});
    } catch (const Error& error) {
      logging::warn("{}; taking another port", error.what());
    }
  }
  if (!bound) bound = network_.listen(socket_, options_.listen);
  logging::info("listening on {}; the cluster key is in {}", bound->toString(), options_.keyFile.string());
  if (advertised_.port == 0) advertised_.port = bound->port;
  if (bound->isWildcard()) bound->host = "127.0.0.1";
  serveHttp(*bound);
  replaceFile(file, bound->toString() + '\n');
}

void Server::serveHttp(const Address& own) {
  const fs::path file = options_.directory / "http-address";
  // It is a client like any other, so nothing that it does can hold up the event loop.
  const auto start = [&](const Address& address) {
    web_ = std::make_unique<web::Server>(web::Options{address, options_.httpHosts, key_.secret(), false},
                                         web::masterBackend(own, key_));
  };
  const std::uint16_t next = options_.listen.port == 0 ? 0 : options_.listen.port + 1;
  try {
    start(options_.http.value_or(
        Address{"127.0.0.1", next == 0 && fs::exists(file) ? readAddressFile(file).port : next}));
  } catch (const Error& error) {
    if (options_.http) throw;
    logging::warn("{}; taking another port", error.what());
    start({"127.0.0.1", 0});
  }
  replaceFile(file, web_->address().toString() + '\n');
  logging::info("the dashboard and the API are at {}; 'millrace ui' logs in", web_->access().url());
}

void Server::run(int stopFd) {
  std::array items{readable(stopFd), readable(socket_), monitor_.pollItem(), readable(objects_.fd())};
  while (items[0].revents == 0) {
    waitForSockets(items, core_.timeToNextDeadline(Clock::now(), kTickPeriod));
    store_.checkLead();
    const Time now = Clock::now();
    noticeDisconnections(now);
    const bool isBehind = receiveRequests(now);
    if (items[3].revents != 0) objects_.runCompletions();
    if (carryOut(now)) objects_.tidy(core_, now);
    answerWaiters(now);
    calls_.expire(now);
    // Waking for each heartbeat of a large cluster costs more than the heartbeat does.
    if (!isBehind && slaveOfConnection_.size() > kManySlaves) std::this_thread::sleep_for(kGatherPeriod);
  }
}

void Server::noticeDisconnections(Time now) {
  while (const auto event = monitor_.next()) {
    const auto entry = slaveOfConnection_.extract(event->value);
    // A connection may be found dead long after its slave has made another.
    if (entry && callerOfSlave_[entry.mapped()].connection == event->value) core_.onDisconnect(entry.mapped(), now);
  }
}

bool Server::receiveRequests(Time now) {
  constexpr int kBurst = 256;
  for (int count = 0; count < kBurst; ++count) {
    const std::optional<zmq::message_t> peer = tryReceive(socket_);
    if (!peer) return false;
    std::optional<zmq::message_t> body = tryReceive(socket_);
    while (body && body->more()) body = tryReceive(socket_);
    pb::Request request;
    if (!body || !request.ParseFromArray(body->data(), static_cast<int>(body->size()))) continue;
    const std::uint64_t id = request.id();
    try {
      dispatch(peer->to_string(), ::zmq_msg_get(body->handle(), ZMQ_SRCFD), std::move(request), now);
    } catch (const Deposed&) {
      throw;
    } catch (const std::exception& error) {
      refuse(peer->to_string(), id, error.what());
    }
  }
  return true;
}

void Server::checkProtocol(const pb::Request& request, Time now) {
  if (request.protocol_version() == kProtocolVersion) return;
  const pb::Heartbeat& slave = request.heartbeat();
  const std::string refusal = printable(
      fmt::format("{} speaks protocol {}, and the master at {} protocol {}; use the same version of Millrace on both",
                  request.has_heartbeat() ? fmt::format("slave {:.64} on {:.256}", slave.slave_id(), slave.host())
                                          : "the calling program",
                  request.protocol_version(), advertised_.toString(), kProtocolVersion));
  if (now >= nextProtocolWarning_) {
    nextProtocolWarning_ = now + 10s;
    logging::warn("refused: {}", refusal);
  }
  throw Error(refusal);
}

void Server::dispatch(const std::string& peer, int connection, pb::Request request, Time now) {
  checkProtocol(request, now);
  if (request.has_heartbeat()) return onHeartbeat(peer, connection, *request.mutable_heartbeat(), now);
  if (request.has_missing_files() || request.has_put() || request.has_get())
    return objects_.serve(std::move(request), std::bind_front(&Server::send, this, peer));
  if (calls_.take(peer, request, now)) return;
  if (!storeError_.empty()) return refuse(peer, request.id(), storeError_, true);

  if (request.has_cache()) {
    pb::Reply reply;
    reply.set_id(request.id());
    *reply.mutable_cache() = cache_.apply(request.cache(), request.id());
    return send(peer, reply);
  }

  const Time deadline = now + (request.has_watch() ? kLongestWatch : 0s);
  obey(request, now);
  waiters_.push_back({peer, std::move(request), deadline});
}

void Server::onHeartbeat(const std::string& peer, int connection, pb::Heartbeat& heartbeat, Time now) {
  if (!core_.onHeartbeat(heartbeat, now)) return;
  const std::string& slave = heartbeat.slave_id();
  callerOfSlave_[slave] = {peer, connection};
  slaveOfConnection_[connection] = slave;
  for (const pb::WorkerStatus& status : heartbeat.workers()) {
    if (status.output().empty()) continue;
    Run* run = core_.findById(status.id().run_id());
    const bool isAttached = run != nullptr && run->isAttached(now);
    pb::OutputReceipt receipt;
    *receipt.mutable_id() = status.id();
    receipt.set_next_chunk(run != nullptr ? output_.append(status, isAttached)
                                          : status.first_chunk() + status.output().size());
    if (isAttached && store_.isShared()) {
      receipts_.hold(slave, std::move(receipt), output_.end(run->id()));
    } else {
      if (run != nullptr && run->submission().attached() && store_.isShared())
        run->lifecycle().setSubmitterBehind(true);
      receipts_.give(slave, std::move(receipt));
    }
  }
}

bool Server::carryOut(Time now) {
  MasterCore::Actions actions = core_.advance(now, unixMillis());
  for (const std::string& line : actions.log) logging::info("{}", line);
  for (const StoredRun& change : actions.store) {
    Run* run = core_.findById(change.id);
    // The directives would commit a checkpoint that the directory lacks. The next heartbeats fetch new ones.
    if (run != nullptr && !stateDirectories_.save(*run)) actions.assignments.clear();
  }
  std::ranges::move(actions.store, std::back_inserter(unstored_));
  std::ranges::move(actions.forget, std::back_inserter(unforgotten_));
  try {
    for (const std::string& run : unforgotten_) output_.forget(run);
    store_.save(unstored_, unforgotten_);
  } catch (const Error& error) {
    if (std::exchange(storeError_, error.what()).empty())
      logging::warn("{}; nothing can change until it can", storeError_);
    return false;
  }
  storeError_.clear();
  for (const StoredRun& stored : std::exchange(unstored_, {})) {
    if (const Run* run = core_.findById(stored.id)) objects_.noteStored(*run);
  }
  for (const std::string& run : std::exchange(unforgotten_, {})) receipts_.forget(run);
  for (auto& [slave, assignment] : actions.assignments) assign(slave, std::move(assignment));
  return true;
}

void Server::assign(const std::string& slave, pb::Assignment assignment) {
  receipts_.addTo(assignment, slave);
  for (pb::WorkerOrder& order : *assignment.mutable_workers()) {
    if (order.has_launch() && options_.storage) *order.mutable_launch()->mutable_storage() = *options_.storage;
  }
  pb::Reply reply;
  *reply.mutable_assignment() = std::move(assignment);
  send(callerOfSlave_[slave].peer, reply);
}

void Server::answerWaiters(Time now) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    pb::Reply reply;
    reply.set_id(waiter.request.id());
    try {
      if (!storeError_.empty()) throw Error(storeError_);
      if (!tryToAnswer(waiter, now, reply)) return false;
      send(waiter.peer, reply);
    } catch (const Error& error) {
      refuse(waiter.peer, reply.id(), error.what(), !storeError_.empty());
    }
    return true;
  });
}

void Server::send(const std::string& peer, const pb::Reply& reply) {
  if (!peer.empty() && trySend(socket_, zmq::message_t(peer), true)) trySend(socket_, toMessage(reply));
}

void Server::refuse(const std::string& peer, std::uint64_t id, const std::string& error, bool unavailable) {
  pb::Reply reply;
  reply.set_id(id);
  reply.set_error(error);
  reply.set_unavailable(unavailable);
  send(peer, reply);
}

}  // namespace millrace
