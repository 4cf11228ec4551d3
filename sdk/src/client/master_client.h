#pragma once

#include <millrace/error.h>

#include <functional>
#include <memory>

#include "base/clock.h"
#include "base/text.h"
#include "client/cluster_location.h"
#include "proto/master.pb.h"

namespace millrace {

class MasterConnection;
class Network;

/// The master did not answer in time. Unlike a refusal, this may pass.
class Unreachable : public Error {
 public:
  using Error::Error;
};

/// A call was given up because its owner asked for that.
class Abandoned : public Error {
 public:
  Abandoned() : Error("interrupted") {}
};

/// Calls the master and waits for its replies. For one thread.
class MasterClient {
 public:
  static constexpr Duration kForever = Duration::max();

  MasterClient(const Addresses& masters, ClusterKey key);
  explicit MasterClient(const ClusterLocation& location);
  ~MasterClient();

  /// Sends the request again if the connection is cut. Throws `Unreachable`, `Abandoned`, or the master's `Error`.
  pb::Reply call(pb::Request request);

  /// Whether this is the cluster of `millrace up`, and `millrace down` has stopped it.
  bool wasShutDown() const { return !addressFile_.empty() && !fs::exists(addressFile_); }

  /// Tells this client from all others.
  const std::string& identity() const { return identity_; }

  /// How long a call waits for a connection.
  void setPatience(Duration patience) { patience_ = patience; }
  /// Calls check `condition` after every signal, and ten times a second.
  void abandonWhen(std::function<bool()> condition) { shouldAbandon_ = std::move(condition); }

 private:
  std::unique_ptr<Network> network_;
  std::unique_ptr<MasterConnection> connection_;
  const std::string identity_ = randomHex(24);
  fs::path addressFile_;
  Duration patience_;
  std::function<bool()> shouldAbandon_;
  std::uint64_t lastId_ = 0;
};

}  // namespace millrace
