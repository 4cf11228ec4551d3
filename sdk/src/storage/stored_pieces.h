#pragma once

#include <atomic>
#include <mutex>

#include "base/log.h"
#include "storage/object_store.h"
#include "storage/piece_store.h"

namespace millrace {

/// Pieces that a worker reads and writes in a folder of the cluster's storage, however long that is away.
class StoredPieces final : public PieceStore {
 public:
  StoredPieces(const pb::StorageAccess& access, const std::string& folder)
      : prefix_(folder + "/"),
        storage_(openStorage(access, {.isCancelled = [this] { return cancelled_.load(); }, .tell = logging::tell})) {}

  void put(const std::string& object, std::string_view bytes) override {
    const std::lock_guard lock(mutex_);
    storage_->put(prefix_ + object, bytes);
  }
  std::string get(const std::string& object) override {
    const std::lock_guard lock(mutex_);
    std::string bytes;
    storage_->get(prefix_ + object, [&](std::string_view part) { bytes += part; });
    return bytes;
  }
  void cancel() override { cancelled_ = true; }

 private:
  const std::string prefix_;
  std::atomic<bool> cancelled_{false};
  std::mutex mutex_;
  std::unique_ptr<ObjectStore> storage_;
};

}  // namespace millrace
