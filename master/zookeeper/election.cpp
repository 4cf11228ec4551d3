#include "master/zookeeper/election.h"

#include <fmt/core.h>

#include <algorithm>

#include "master/master_store.h"

namespace millrace::zookeeper {

Election::Election(Session& session, const Address& own) : session_(session) {
  session_.create(kFolder);
  place_ = session_.enlist(fmt::format("{}/master-", kFolder), own.toString());
}

bool Election::isWon() {
  const std::vector<std::string> places = session_.children(kFolder, true);
  if (std::ranges::count(places, place_) == 0) throw Deposed("its place in the election was removed");
  return places.front() == place_;
}

std::vector<std::string> Election::rivals() {
  std::vector<std::string> paths;
  for (const std::string& place : session_.children(kFolder)) {
    if (place != place_) paths.push_back(fmt::format("{}/{}", kFolder, place));
  }
  std::vector<std::string> addresses;
  for (std::optional<Session::Node>& node : session_.read(paths)) {
    if (node) addresses.push_back(std::move(node->data));
  }
  return addresses;
}

std::string readStorageFolder(Session& session, const Cipher& cipher) {
  // This also finds out whether the key opens the root.
  if (std::ranges::count(session.children(""), kClusterNode) == 0) return {};
  return cipher.open(kClusterNode, session.read({kClusterNode}).front().value_or(Session::Node{}).data).contents;
}

std::string proposeStorageFolder(Session& session, const Cipher& cipher, const std::string& name) {
  // An operator may have made the root, open to all.
  session.restrict("");
  return session.create(kClusterNode, cipher.close(kClusterNode, name)) ? name : readStorageFolder(session, cipher);
}

}  // namespace millrace::zookeeper
