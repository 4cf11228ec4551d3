#pragma once

#include <list>
#include <map>
#include <string>

#include "base/background.h"
#include "base/directory_lock.h"
#include "calls/call_broker.h"
#include "master/master_core.h"
#include "master/object_service.h"
#include "master/output_log.h"
#include "master/run_store.h"
#include "master/state_directories.h"
#include "master/stored_cache.h"
#include "transport/network.h"
#include "web/server.h"

namespace millrace {

struct MasterOptions {
  fs::path directory;
  fs::path keyFile;
  Address listen;
  Duration slaveTimeout;
  /// None chooses a port on loopback.
  std::optional<Address> http;
  std::vector<std::string> httpHosts;
};

/// Joins the master's core to its socket, its store and the clock.
class Server {
 public:
  explicit Server(const MasterOptions& options);

  /// Serves until `stopFd` is readable.
  void run(int stopFd);

 private:
  /// A request that is answered once the state that it shows is stored.
  struct Waiter {
    std::string peer;
    pb::Request request;
    Time deadline;
  };

  void listen(const MasterOptions& options);
  void serveHttp(const MasterOptions& options, const Address& own);
  void receiveRequests(Time now);
  void dispatch(const std::string& peer, int connection, pb::Request request, Time now);
  void onHeartbeat(const std::string& peer, int connection, const pb::Heartbeat& heartbeat, Time now);
  void serveObjects(const std::string& peer, pb::Request request);
  void noticeDisconnections(Time now);

  /// Stores what the core has decided, and sends it. Returns false while the store fails.
  bool carryOut(Time now);
  /// Replaces a request that changes something with the question that it is to be answered as.
  void obey(pb::Request& request, Time now);
  bool tryToAnswer(const Waiter& waiter, Time now, pb::Reply& reply);
  void answerWaiters(Time now);
  void sweepPieces(const StoredRun& stored);
  void collectGarbage(Time now);

  void send(const std::string& peer, const pb::Reply& reply);
  void refuse(const std::string& peer, std::uint64_t id, const std::string& error, bool unavailable = false);

  DirectoryLock lock_;
  Database database_;
  RunStore store_;
  OutputLog output_;
  StoredCache cache_;
  ObjectService objects_;
  MasterCore core_;
  StateDirectories stateDirectories_;
  CallBroker calls_{std::bind_front(&Server::send, this)};
  Network network_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;

  std::map<std::string, std::string> peerOfSlave_;
  std::map<int, std::string> slaveOfConnection_;
  std::map<std::string, std::vector<pb::OutputReceipt>> receipts_;
  std::list<Waiter> waiters_;
  std::vector<StoredRun> unstored_;
  std::vector<std::string> unforgotten_;
  std::string storeError_;
  Time nextCollection_;
  Background disk_;
  std::unique_ptr<web::Server> web_;
};

}  // namespace millrace
