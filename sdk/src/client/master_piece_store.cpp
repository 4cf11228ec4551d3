#include "client/master_piece_store.h"

#include "client/transfer.h"

namespace millrace {

MasterClient& MasterPieceStore::client() {
  if (client_) return *client_;
  client_.emplace(master_, key_);
  client_->setPatience(MasterClient::kForever);
  client_->abandonWhen([this] { return cancelled_.load(); });
  return *client_;
}

void MasterPieceStore::put(const std::string& object, std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  upload(client(), prefix_ + object,
         [&](std::uint64_t offset) { return std::string(bytes.substr(offset, kPartBytes)); });
}

std::string MasterPieceStore::get(const std::string& object) {
  const std::lock_guard lock(mutex_);
  std::string bytes;
  download(client(), prefix_ + object, [&](std::string_view part) { bytes += part; });
  return bytes;
}

}  // namespace millrace
