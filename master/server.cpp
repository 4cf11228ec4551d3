#include "master/server.h"

#include <array>

#include "base/fail.h"
#include "base/log.h"
#include "client/cluster_location.h"
#include "topology/guarantee.h"

namespace millrace {
namespace {

constexpr Duration kTickPeriod = 100ms;
constexpr Duration kLongestWatch = 500ms;
constexpr std::int64_t kLargestRequest = 128 << 20;

}  // namespace

Server::Server(const MasterOptions& options)
    : lock_(options.directory, "master"),
      database_(options.directory / "master.db"),
      store_(database_),
      output_(database_),
      cache_(database_),
      objects_(options.directory),
      core_(store_.beginTerm(), options.slaveTimeout, store_.load(), Clock::now()),
      network_(ClusterKey::loadOrCreate(options.keyFile)),
      socket_(network_.socket(zmq::socket_type::router)),
      monitor_(network_, socket_, ZMQ_EVENT_DISCONNECTED) {
  // A reply that is dropped at the mark does no harm: every peer asks again.
  socket_.set(zmq::sockopt::sndhwm, 64);
  socket_.set(zmq::sockopt::rcvhwm, 64);
  socket_.set(zmq::sockopt::maxmsgsize, kLargestRequest);
  for (const Run& run : core_.runs()) stateDirectories_.reclaim(*core_.findById(run.id()));
  listen(options);
}

void Server::listen(const MasterOptions& options) {
  const fs::path file = addressFileIn(options.directory);
  std::optional<Address> bound;
  if (options.listen.port == 0 && fs::exists(file)) {
    // The slaves and submitters of the last start still call at its port.
    try {
      bound = network_.listen(socket_, {options.listen.host, readAddressFile(file).port});
    } catch (const Error& error) {
      logging::warn("{}; taking another port", error.what());
    }
  }
  if (!bound) bound = network_.listen(socket_, options.listen);
  logging::info("listening on {}; the cluster key is in {}", bound->toString(), options.keyFile.string());
  if (bound->host == "0.0.0.0" || bound->host == "::") bound->host = "127.0.0.1";
  serveHttp(options, *bound);
  replaceFile(file, bound->toString() + '\n');
}

void Server::serveHttp(const MasterOptions& options, const Address& own) {
  const ClusterKey key = ClusterKey::loadOrCreate(options.keyFile);
  const fs::path file = options.directory / "http-address";
  // It is a client like any other, so nothing that it does can hold up the event loop.
  const auto start = [&](const Address& address) {
    web_ = std::make_unique<web::Server>(web::Options{address, options.httpHosts, key.secret(), false},
                                         web::masterBackend(own, key));
  };
  const std::uint16_t next = options.listen.port == 0 ? 0 : options.listen.port + 1;
  try {
    start(
        options.http.value_or(Address{"127.0.0.1", next == 0 && fs::exists(file) ? readAddressFile(file).port : next}));
  } catch (const Error& error) {
    if (options.http) throw;
    logging::warn("{}; taking another port", error.what());
    start({"127.0.0.1", 0});
  }
  replaceFile(file, web_->address().toString() + '\n');
  logging::info("the dashboard and the API are at {}; 'millrace ui' logs in", web_->access().url());
}

void Server::run(int stopFd) {
  std::array items{readable(stopFd), readable(socket_), monitor_.pollItem(), readable(disk_.fd())};
  while (items[0].revents == 0) {
    waitForSockets(items, core_.timeToNextDeadline(Clock::now(), kTickPeriod));
    const Time now = Clock::now();
    noticeDisconnections(now);
    receiveRequests(now);
    if (items[3].revents != 0) disk_.runCompletions();
    if (carryOut(now)) collectGarbage(now);
    answerWaiters(now);
    calls_.expire(now);
  }
}

void Server::noticeDisconnections(Time now) {
  while (const auto event = monitor_.next()) {
    const auto entry = slaveOfConnection_.extract(event->value);
    if (entry) core_.onDisconnect(entry.mapped(), now);
  }
}

void Server::receiveRequests(Time now) {
  constexpr int kBurst = 256;
  for (int count = 0; count < kBurst; ++count) {
    const std::optional<zmq::message_t> peer = tryReceive(socket_);
    if (!peer) return;
    std::optional<zmq::message_t> body = tryReceive(socket_);
    while (body && body->more()) body = tryReceive(socket_);
    pb::Request request;
    if (!body || !request.ParseFromArray(body->data(), static_cast<int>(body->size()))) continue;
    const std::uint64_t id = request.id();
    try {
      dispatch(peer->to_string(), ::zmq_msg_get(body->handle(), ZMQ_SRCFD), std::move(request), now);
    } catch (const std::exception& error) {
      refuse(peer->to_string(), id, error.what());
    }
  }
}

void Server::dispatch(const std::string& peer, int connection, pb::Request request, Time now) {
  if (request.protocol_version() != kProtocolVersion) {
    fail("the master speaks protocol {}, and this program protocol {}; use the same version of Millrace",
         kProtocolVersion, request.protocol_version());
  }
  if (request.has_heartbeat()) return onHeartbeat(peer, connection, request.heartbeat(), now);
  if (request.has_missing_files() || request.has_put() || request.has_get())
    return serveObjects(peer, std::move(request));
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

void Server::onHeartbeat(const std::string& peer, int connection, const pb::Heartbeat& heartbeat, Time now) {
  if (!core_.onHeartbeat(heartbeat, now)) return;
  peerOfSlave_[heartbeat.slave_id()] = peer;
  slaveOfConnection_[connection] = heartbeat.slave_id();
  std::vector<pb::OutputReceipt>& receipts = receipts_[heartbeat.slave_id()];
  receipts.clear();
  for (const pb::WorkerStatus& status : heartbeat.workers()) {
    if (status.output().empty()) continue;
    const Run* run = core_.findById(status.id().run_id());
    pb::OutputReceipt receipt;
    *receipt.mutable_id() = status.id();
    receipt.set_next_chunk(run != nullptr ? output_.append(status, run->isAttached(now))
                                          : status.first_chunk() + status.output().size());
    receipts.push_back(std::move(receipt));
  }
}

void Server::serveObjects(const std::string& peer, pb::Request request) {
  disk_.post([this, peer, request = std::move(request)] {
    pb::Reply reply;
    try {
      reply = objects_.serve(request);
    } catch (const std::exception& error) {
      reply.set_error(fmt::format("at the master: {}", error.what()));
    }
    reply.set_id(request.id());
    return [this, peer, reply = std::move(reply)] { send(peer, reply); };
  });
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
    store_.save(unstored_, unforgotten_);
  } catch (const Error& error) {
    if (std::exchange(storeError_, error.what()).empty())
      logging::warn("{}; nothing can change until it can", storeError_);
    return false;
  }
  storeError_.clear();
  for (const StoredRun& stored : std::exchange(unstored_, {})) sweepPieces(stored);
  for (const std::string& run : std::exchange(unforgotten_, {})) output_.forget(run);
  for (auto& [slave, assignment] : actions.assignments) {
    pb::Reply reply;
    *reply.mutable_assignment() = std::move(assignment);
    for (pb::OutputReceipt& receipt : std::exchange(receipts_[slave], {}))
      *reply.mutable_assignment()->add_receipts() = std::move(receipt);
    send(peerOfSlave_[slave], reply);
  }
  return true;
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

void Server::sweepPieces(const StoredRun& stored) {
  const Run* run = core_.findById(stored.id);
  if (run == nullptr || !storesState(run->submission().plan())) return;
  if (run->lifecycle().isOver()) nextCollection_ = {};
  if (!run->submission().plan().state_dir().empty()) return;
  disk_.post([this, id = stored.id, sweep = PieceSweep(stored.record)] {
    objects_.sweep(id, sweep);
    return nullptr;
  });
}

void Server::collectGarbage(Time now) {
  if (now < nextCollection_) return;
  nextCollection_ = now + 5min;
  std::set<std::string> inUse;
  std::set<std::string> ended;
  for (const Run& run : core_.runs()) {
    const pb::RunRecord& record = run.lifecycle().record();
    inUse.insert(lateFolder(record.lineage()));
    (run.lifecycle().isOver() && !record.keeps_savepoint() ? ended : inUse).insert(run.id());
    if (run.lifecycle().isOver()) continue;
    for (const pb::Submission* submission : {&run.submission(), &record.change().other()}) {
      for (const pb::PackageFile& file : submission->package().files()) inUse.insert(file.sha256());
    }
  }
  disk_.post([this, inUse = std::move(inUse), ended = std::move(ended)] {
    objects_.collectGarbage(inUse, ended);
    return nullptr;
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
