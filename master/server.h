#pragma once

#include <list>
#include <map>
#include <string>
#include <unordered_map>

#include "calls/call_broker.h"
#include "master/master_core.h"
#include "master/object_keeper.h"
#include "master/options.h"
#include "master/output_log.h"
#include "master/receipts.h"
#include "master/state_directories.h"
#include "master/stored_cache.h"
#include "transport/network.h"
#include "web/server.h"

namespace millrace {

/// Joins the master's core to its socket, its store and the clock, for one term.
class Server {
 public:
  /// All must outlive it. `database` keeps what topologies print.
  Server(const MasterOptions& options, const ClusterKey& key, Database& database, MasterStore& store);

  /// Serves until `stopFd` is readable, or throws `Deposed`.
  void run(int stopFd);

 private:
  /// A request that is answered once the state that it shows is stored.
  struct Waiter {
    std::string peer;
    pb::Request request;
    Time deadline;
  };

  void inheritRuns();
  void listen();
  void serveHttp(const Address& own);
  void checkProtocol(const pb::Request& request, Time now);
  /// Returns whether there are more.
  bool receiveRequests(Time now);
  void dispatch(const std::string& peer, int connection, pb::Request request, Time now);
  void onHeartbeat(const std::string& peer, int connection, pb::Heartbeat& heartbeat, Time now);

  void noticeDisconnections(Time now);

  /// Stores what the core has decided, and sends it. Returns false while the store fails.
  bool carryOut(Time now);
  /// Replaces a request that changes something with the question that it is to be answered as.
  void obey(pb::Request& request, Time now);
  bool tryToAnswer(const Waiter& waiter, Time now, pb::Reply& reply);
  void answerWaiters(Time now);
  void assign(const std::string& slave, pb::Assignment assignment);

  void send(const std::string& peer, const pb::Reply& reply);
  void refuse(const std::string& peer, std::uint64_t id, const std::string& error, bool unavailable = false);

  struct Caller {
    std::string peer;
    int connection = -1;
  };

  const MasterOptions& options_;
  const ClusterKey& key_;
  MasterStore& store_;
  const std::uint64_t term_;
  OutputLog output_;
  StoredCache cache_;
  MasterCore core_;
  StateDirectories stateDirectories_{[this] { store_.confirmLead(); }};
  CallBroker calls_{std::bind_front(&Server::send, this)};
  Network network_;
  zmq::socket_t socket_;
  SocketMonitor monitor_;

  Address advertised_;
  std::unordered_map<std::string, Caller> callerOfSlave_;
  std::map<int, std::string> slaveOfConnection_;
  Receipts receipts_;
  std::list<Waiter> waiters_;
  std::vector<StoredRun> unstored_;
  std::vector<std::string> unforgotten_;
  std::string storeError_;
  Time nextProtocolWarning_;
  ObjectKeeper objects_;
  std::unique_ptr<web::Server> web_;
};

}  // namespace millrace
