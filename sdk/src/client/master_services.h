#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "cache/public_cache.h"
#include "client/master_client.h"
#include "storage/piece_store.h"

// What a worker uses at the master.
namespace millrace {

/// A client for any thread that waits for the master however long it is away. It connects at its first use, since most
/// workers have none.
class PatientClient {
 public:
  PatientClient(Addresses masters, ClusterKey key) : masters_(std::move(masters)), key_(std::move(key)) {}

  /// Runs `work` with the client to itself.
  void use(const std::function<void(MasterClient&)>& work);
  void cancel() { cancelled_ = true; }

 private:
  const Addresses masters_;
  const ClusterKey key_;
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;
  std::optional<MasterClient> client_;
};

class MasterPieceStore final : public PieceStore {
 public:
  MasterPieceStore(Addresses masters, ClusterKey key, const std::string& folder)
      : client_(std::move(masters), std::move(key)), prefix_(folder + "/") {}

  void put(const std::string& object, std::string_view bytes) override;
  std::string get(const std::string& object) override;
  void cancel() override { client_.cancel(); }

 private:
  PatientClient client_;
  const std::string prefix_;
};

class MasterCache final : public PublicCache {
 public:
  MasterCache(Addresses masters, ClusterKey key) : client_(std::move(masters), std::move(key)) {}

  pb::CacheResult apply(pb::CacheRequest request) override;
  void cancel() override { client_.cancel(); }

 private:
  PatientClient client_;
};

/// A write takes effect once, however often the connection is cut.
pb::CacheResult callCache(MasterClient& master, pb::CacheRequest request);

}  // namespace millrace
