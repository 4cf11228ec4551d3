#include "master/stored_cache.h"

namespace millrace {

StoredCache::StoredCache(Database& database) : database_(database) {
  database_.query("SELECT key, value FROM cache", {}, [&](const Database::Row& row) {
    pb::CacheRequest request;
    request.set_key(std::string(row.bytes(0)));
    request.set_value(std::string(row.bytes(1)));
    request.set_write(true);
    contents_.apply(std::move(request));
    return true;
  });
}

pb::CacheResult StoredCache::apply(const pb::CacheRequest& request, std::uint64_t requestId) {
  constexpr std::int64_t kRememberedWrites = 100000;
  const auto id = static_cast<std::int64_t>(requestId);
  if (request.write() &&
      database_.integer("SELECT request FROM cache_writers WHERE client = ?", {request.client()}) >= id) {
    pb::CacheResult again;
    again.set_written(true);
    return again;
  }
  return contents_.apply(request, [&](const pb::CacheRequest& write) {
    database_.transact([&] {
      if (write.has_value()) {
        database_.execute("REPLACE INTO cache VALUES (?, ?)", {write.key(), write.value()});
      } else {
        database_.execute("DELETE FROM cache WHERE key = ?", {write.key()});
      }
      database_.execute("REPLACE INTO cache_writers (client, request) VALUES (?, ?)", {write.client(), id});
      database_.execute("DELETE FROM cache_writers WHERE position < last_insert_rowid() - ?", {kRememberedWrites});
    });
  });
}

}  // namespace millrace
