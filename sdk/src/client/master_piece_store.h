#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "client/master_client.h"
#include "storage/piece_store.h"

namespace millrace {

/// The folder in the master's store for one run's pieces.
inline std::string checkpointFolder(const std::string& runId) { return "checkpoints/" + runId; }

/// Keeps pieces at the master, and waits for it however long it is away.
class MasterPieceStore final : public PieceStore {
 public:
  MasterPieceStore(Address master, ClusterKey key, const std::string& runId)
      : master_(std::move(master)), key_(std::move(key)), prefix_(checkpointFolder(runId) + "/") {}

  void put(const std::string& object, std::string_view bytes) override;
  std::string get(const std::string& object) override;
  void cancel() override { cancelled_ = true; }

 private:
  /// Connects at the first use, since most workers have only state that travels within their reports.
  MasterClient& client();

  const Address master_;
  const ClusterKey key_;
  const std::string prefix_;
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;
  std::optional<MasterClient> client_;
};

}  // namespace millrace
