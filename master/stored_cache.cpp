#include "master/stored_cache.h"

namespace millrace {

StoredCache::StoredCache(MasterStore& store) : store_(store) {
  store_.loadCache([this](std::string_view key, std::string_view value) { contents_.set(key, value); });
}

pb::CacheResult StoredCache::apply(const pb::CacheRequest& request, std::uint64_t requestId) {
  if (request.write() && store_.hasCacheWrite(request, requestId)) {
    pb::CacheResult again;
    again.set_written(true);
    return again;
  }
  return contents_.apply(request, [&](const pb::CacheRequest& write) { store_.writeCache(write, requestId); });
}

}  // namespace millrace
