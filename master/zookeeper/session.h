#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "transport/address.h"
#include "transport/cluster_key.h"

namespace millrace::zookeeper {

struct Location {
  /// Takes `HOST:PORT,HOST:PORT/PATH`, in which ports and path may be left out.
  static Location parse(std::string_view text);

  Addresses servers;
  std::string root;
};

/// One session, whose nodes are open only to holders of the cluster key. Paths are relative to the root.
///
/// Calls wait out a lost connection for as long as the session can have lasted, and then throw `Deposed`. For any
/// thread.
class Session {
 public:
  struct Node {
    std::string data;
    int version;
    /// Orders nodes by when they were made.
    std::int64_t created;
  };
  struct Change {
    enum class Kind { Create, Set, Remove };
    Kind kind;
    std::string path;
    std::string data{};
    /// What the node's must be; -1 for any.
    int version = -1;
  };

  /// Connects, and makes the root if need be.
  Session(const Location& location, const ClusterKey& key);
  Session(const Session&) = delete;
  ~Session();

  /// Returns false if the node was there.
  bool create(const std::string& path, std::string_view data = {});
  /// Makes a node that goes with the session, and returns its name: `prefix` and a number that grows.
  std::string enlist(const std::string& prefix, std::string_view data);
  /// None for a node that is missing, or is closed to this key. The requests travel together.
  std::vector<std::optional<Node>> read(const std::vector<std::string>& paths);
  /// Sorted. With `watches`, `fd()` becomes readable when they change.
  std::vector<std::string> children(const std::string& path, bool watches = false);
  /// All or nothing. Returns false if a version did not match, which an earlier try of the same call can have caused.
  bool apply(const std::vector<Change>& changes);
  /// Closes a node that was made with a former key to that key.
  void restrict(const std::string& path);

  /// Throws `Deposed` if the session has expired, or may have.
  void check() const;
  /// Readable after news of the session or of a watch, until `clearNews`.
  int fd() const { return news_.fd(); }
  void clearNews() const { news_.clear(); }

 private:
  struct Client;

  /// Returns the result of `request`, unless that is a failure other than `tolerated`.
  template <class Request>
  int call(const std::string& path, int tolerated, Request request);
  std::string absolute(const std::string& path) const { return location_.root + (path.empty() ? "" : "/") + path; }

  const Location location_;
  Wakeup news_;
  /// Since when there has been no connection.
  std::atomic<Time> cutAt_{Clock::now()};
  std::atomic<bool> hasExpired_{false};
  std::unique_ptr<Client> client_;
};

}  // namespace millrace::zookeeper
