#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/clock.h"
#include "master/stored_run.h"
#include "proto/cache.pb.h"

namespace millrace {

/// Another master may lead by now. This one must say nothing more, not even an error. Once a store has thrown it, every
/// later write does.
class Deposed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What the next master must know, whether that is this one started again or a standby.
class MasterStore {
 public:
  virtual ~MasterStore() = default;

  /// Higher than every earlier term, even if the store was replaced in between. Call it first.
  virtual std::uint64_t beginTerm() = 0;
  /// In the order of submission.
  virtual std::vector<StoredRun> load() = 0;
  /// Each change is made whole or not at all, and in order.
  virtual void save(const std::vector<StoredRun>& changes, const std::vector<std::string>& forgotten) = 0;

  virtual void loadCache(const std::function<void(std::string_view key, std::string_view value)>& take) = 0;
  /// Whether this write of its client, or a later one, was made.
  virtual bool hasCacheWrite(const pb::CacheRequest& write, std::uint64_t requestId) = 0;
  virtual void writeCache(const pb::CacheRequest& write, std::uint64_t requestId) = 0;

  /// Counts the masters that have taken over a shared store. For one that is not shared it is 0, and the rest has
  /// nothing to do.
  virtual std::uint64_t generation() const { return 0; }
  bool isShared() const { return generation() > 0; }
  /// Throws `Deposed` if that is known. Call it often.
  virtual void checkLead() {}
  /// Throws `Deposed` unless no other master had taken over when it was called. For any thread.
  virtual void confirmLead() {}
  /// Their addresses, in the order in which they would take over.
  virtual std::vector<std::string> standbys() { return {}; }
};

inline std::uint64_t termAfter(std::uint64_t term) {
  return std::max(term + 1, static_cast<std::uint64_t>(unixMillis()));
}

}  // namespace millrace
