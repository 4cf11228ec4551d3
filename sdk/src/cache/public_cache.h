#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "proto/cache.pb.h"

namespace millrace {

/// Where tasks find the public cache. For any thread.
class PublicCache {
 public:
  virtual ~PublicCache() = default;
  /// Throws for a request past a limit.
  virtual pb::CacheResult apply(pb::CacheRequest request) = 0;
  std::optional<std::string> get(std::string_view key);
  /// No value erases the key.
  void set(std::string_view key, std::optional<std::string_view> value);
  bool compareAndSet(std::string_view key, std::optional<std::string_view> expected,
                     std::optional<std::string_view> value);

  /// Makes calls that are waiting, and later ones, throw.
  virtual void cancel() {}
};

/// Throws if the key or a value is too large.
void checkCacheRequest(const pb::CacheRequest& request);

/// The cache itself, in memory.
class MemoryCache final : public PublicCache {
 public:
  /// Is called before a write takes effect, and prevents it by throwing.
  using BeforeWrite = std::function<void(const pb::CacheRequest&)>;

  pb::CacheResult apply(pb::CacheRequest request) override { return apply(request, nullptr); }
  pb::CacheResult apply(const pb::CacheRequest& request, const BeforeWrite& beforeWrite);

 private:
  std::mutex mutex_;
  std::map<std::string, std::string> values_;
  std::size_t bytes_ = 0;
};

}  // namespace millrace
