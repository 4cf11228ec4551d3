#include "client/master_services.h"

#include "client/transfer.h"

namespace millrace {

void PatientClient::use(const std::function<void(MasterClient&)>& work) {
  const std::lock_guard lock(mutex_);
  if (!client_) {
    client_.emplace(masters_, key_);
    client_->setPatience(MasterClient::kForever);
    client_->abandonWhen([this] { return cancelled_.load(); });
  }
  work(*client_);
}

void MasterPieceStore::put(const std::string& object, std::string_view bytes) {
  client_.use([&](MasterClient& master) {
    upload(asking(master), prefix_ + object,
           [&](std::uint64_t offset) { return std::string(bytes.substr(offset, kPartBytes)); });
  });
}

std::string MasterPieceStore::get(const std::string& object) {
  std::string bytes;
  client_.use([&](MasterClient& master) {
    download(asking(master), prefix_ + object, [&](std::string_view part) { bytes += part; });
  });
  return bytes;
}

pb::CacheResult MasterCache::apply(pb::CacheRequest request) {
  pb::CacheResult result;
  client_.use([&](MasterClient& master) { result = callCache(master, std::move(request)); });
  return result;
}

pb::CacheResult callCache(MasterClient& master, pb::CacheRequest request) {
  checkCacheRequest(request);
  request.set_client(master.identity());
  pb::Request call;
  *call.mutable_cache() = std::move(request);
  return master.call(std::move(call)).cache();
}

}  // namespace millrace
