#pragma once

#include "cache/public_cache.h"
#include "master/master_store.h"

namespace millrace {

/// The public cache, read from memory and written through to the master's store.
class StoredCache {
 public:
  explicit StoredCache(MasterStore& store);

  /// A write that comes again with the same client and `requestId` is answered, but not repeated.
  pb::CacheResult apply(const pb::CacheRequest& request, std::uint64_t requestId);

 private:
  MasterStore& store_;
  MemoryCache contents_;
};

}  // namespace millrace
