#pragma once

#include <map>
#include <mutex>

#include "master/zookeeper/cipher.h"
#include "master/zookeeper/session.h"

namespace millrace::zookeeper {

/// Values of any size by key, for the master that has won the election.
///
/// Every write also sets the node `term`, on condition that it has the version of this master's last write. So nothing
/// of an earlier master's can take effect once a later one has begun, and a write whose answer was lost is not made
/// twice.
class Table {
 public:
  struct Row {
    std::string value;
    /// Orders rows by when they were first written.
    std::int64_t created;
  };
  /// No value removes the key.
  using Group = std::vector<std::pair<std::string, std::optional<std::string>>>;

  Table(Session& session, const Cipher& cipher) : session_(session), cipher_(cipher) {}

  std::uint64_t beginTerm();
  /// How many terms have begun.
  std::uint64_t generation() const { return generation_; }
  /// Once, after `beginTerm`. What a former key has written is from then on closed to that key.
  std::map<std::string, Row> load();
  /// Each group, of at most three keys, takes effect whole, and after those before it.
  void write(const std::vector<Group>& groups);
  /// Writes nothing else. For any thread.
  void confirm() { commit({}); }

 private:
  using Changes = std::vector<Session::Change>;

  void commit(Changes changes);
  /// In as many requests as ZooKeeper's limit on their size calls for.
  void commitAll(std::vector<Changes> steps);
  /// Adds to the steps that come before the group's own, to that one, and to those after.
  void plan(const std::string& key, const std::optional<std::string>& value, std::vector<Changes>& before, Changes& own,
            std::vector<Changes>& after);
  std::map<std::string, Session::Node> readFolder(const std::string& folder);
  void rekey(const std::map<std::string, Row>& rows);

  Session& session_;
  const Cipher& cipher_;
  std::mutex mutex_;
  /// What this master writes to `term`.
  std::string claim_;
  std::uint64_t generation_ = 0;
  /// Of `term`. None once a write has failed, since that may still have taken effect.
  std::optional<int> version_;
  /// For each key, the nodes that hold its value if that is too large for its own.
  std::map<std::string, std::vector<std::string>> parts_;
};

}  // namespace millrace::zookeeper
