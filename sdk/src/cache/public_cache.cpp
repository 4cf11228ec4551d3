#include "cache/public_cache.h"

#include <millrace/limits.h>

#include "base/fail.h"

namespace millrace {
namespace {

pb::CacheRequest cacheWrite(std::string_view key, std::optional<std::string_view> value) {
  pb::CacheRequest request;
  request.set_key(std::string(key));
  request.set_write(true);
  if (value) request.set_value(std::string(*value));
  return request;
}

}  // namespace

std::optional<std::string> PublicCache::get(std::string_view key) {
  pb::CacheRequest request;
  request.set_key(std::string(key));
  pb::CacheResult result = apply(std::move(request));
  return result.has_value() ? std::optional(std::move(*result.mutable_value())) : std::nullopt;
}

void PublicCache::set(std::string_view key, std::optional<std::string_view> value) { apply(cacheWrite(key, value)); }

bool PublicCache::compareAndSet(std::string_view key, std::optional<std::string_view> expected,
                                std::optional<std::string_view> value) {
  pb::CacheRequest request = cacheWrite(key, value);
  request.set_compare(true);
  if (expected) request.set_expected(std::string(*expected));
  return apply(std::move(request)).written();
}

void checkCacheRequest(const pb::CacheRequest& request) {
  if (request.key().empty() || request.key().size() > limits::kCacheKeyBytes) {
    fail("a key of the public cache has {} bytes; the limit is 1 to {}", request.key().size(), limits::kCacheKeyBytes);
  }
  if (const std::size_t size = std::max(request.value().size(), request.expected().size());
      size > limits::kCacheValueBytes) {
    fail("the value for '{}' has {} bytes; the public cache's limit is {} MiB", request.key(), size,
         limits::kCacheValueBytes >> 20);
  }
}

pb::CacheResult MemoryCache::apply(const pb::CacheRequest& request, const BeforeWrite& beforeWrite) {
  constexpr std::size_t kOverhead = 64;
  checkCacheRequest(request);
  const std::lock_guard lock(mutex_);
  const auto entry = values_.find(request.key());
  const bool exists = entry != values_.end();
  pb::CacheResult result;
  if (!request.write() && exists) result.set_value(entry->second);
  const bool isAsExpected = exists == request.has_expected() && (!exists || entry->second == request.expected());
  if (!request.write() || (request.compare() && !isAsExpected)) return result;

  const auto cost = [&](const std::string& value) { return kOverhead + request.key().size() + value.size(); };
  const std::size_t bytes =
      bytes_ - (exists ? cost(entry->second) : 0) + (request.has_value() ? cost(request.value()) : 0);
  if (bytes > limits::kCacheBytes)
    fail("the public cache is full: its limit is {} MiB. Erase some keys", limits::kCacheBytes >> 20);
  if (beforeWrite) beforeWrite(request);
  bytes_ = bytes;
  if (request.has_value()) {
    values_[request.key()] = request.value();
  } else if (exists) {
    values_.erase(entry);
  }
  result.set_written(true);
  return result;
}

}  // namespace millrace
