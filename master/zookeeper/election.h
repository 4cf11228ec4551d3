#pragma once

#include "master/zookeeper/cipher.h"
#include "master/zookeeper/session.h"

namespace millrace::zookeeper {

/// A master's place in the queue of masters, which it keeps for as long as its session lasts. The first leads.
class Election {
 public:
  static constexpr const char* kFolder = "masters";

  Election(Session& session, const Address& own);

  /// If not, the session has news once that may have changed.
  bool isWon();
  /// The addresses of the others.
  std::vector<std::string> rivals();

 private:
  Session& session_;
  std::string place_;
};

/// The node that names the cluster's folder in its storage, which the first master writes.
inline constexpr const char* kClusterNode = "cluster";
/// Empty before the first.
std::string readStorageFolder(Session& session, const Cipher& cipher);
/// Returns the name that stands, which is another if a rival was sooner.
std::string proposeStorageFolder(Session& session, const Cipher& cipher, const std::string& name);

}  // namespace millrace::zookeeper
