#pragma once

#include "master/master_store.h"
#include "master/zookeeper/election.h"
#include "master/zookeeper/table.h"
#include "proto/zookeeper.pb.h"

namespace millrace::zookeeper {

/// The store that standby masters share, for the term of the one that has won the election.
class Store final : public MasterStore {
 public:
  Store(Session& session, const Cipher& cipher, Election& election)
      : session_(session), election_(election), table_(session, cipher) {}

  std::uint64_t beginTerm() override;
  std::vector<StoredRun> load() override;
  void save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) override;
  void loadCache(const std::function<void(std::string_view key, std::string_view value)>& take) override;
  bool hasCacheWrite(const pb::CacheRequest& write, std::uint64_t requestId) override;
  void writeCache(const pb::CacheRequest& write, std::uint64_t requestId) override;

  std::uint64_t generation() const override { return table_.generation(); }
  void checkLead() override;
  void confirmLead() override { table_.confirm(); }
  std::vector<std::string> standbys() override { return election_.rivals(); }

 private:
  Session& session_;
  Election& election_;
  Table table_;
  /// From `beginTerm` until they are loaded.
  std::map<std::string, Table::Row> rows_;
  std::map<std::string, pb::CacheBucket> buckets_;
};

}  // namespace millrace::zookeeper
