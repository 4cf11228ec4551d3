#pragma once

#include "master/database.h"
#include "master/master_store.h"

namespace millrace {

/// The store of a master without standbys.
class SqliteStore final : public MasterStore {
 public:
  explicit SqliteStore(Database& database) : database_(database) {}

  std::uint64_t beginTerm() override;
  std::vector<StoredRun> load() override;
  void save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) override;
  void loadCache(const std::function<void(std::string_view key, std::string_view value)>& take) override;
  bool hasCacheWrite(const pb::CacheRequest& write, std::uint64_t requestId) override;
  void writeCache(const pb::CacheRequest& write, std::uint64_t requestId) override;

  /// The name of the cluster's folder in its storage. Empty while the master keeps the objects itself.
  std::string storageFolder();
  void setStorageFolder(const std::string& name);

 private:
  Database& database_;
};

}  // namespace millrace
