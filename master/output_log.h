#pragma once

#include <map>
#include <string>

#include "master/database.h"
#include "proto/master.pb.h"

namespace millrace {

/// The newest of what each run's workers printed. It is stored, so that a restart of the master loses none of it.
class OutputLog {
 public:
  static constexpr std::int64_t kBytesPerRun = 4 << 20;

  explicit OutputLog(Database& database) : database_(database) {}

  /// Takes the chunks of `status` that are new, and returns the number of the next one. With `lossless` it drops only
  /// entries that were delivered, and takes no more while that leaves no room.
  std::uint64_t append(const pb::WorkerStatus& status, bool lossless);

  /// The attached submitter has the entries before `next`.
  void markDelivered(const std::string& run, std::uint64_t next);

  /// Fills `output` and `output_end`, from entry `next` or the oldest after it.
  void read(const std::string& run, std::uint64_t next, pb::Reply& reply);
  std::uint64_t end(const std::string& run) { return static_cast<std::uint64_t>(extentOf(run).end); }

  void forget(const std::string& run) { extents_.erase(run); }

 private:
  struct Extent {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::int64_t bytes = 0;
    std::int64_t delivered = 0;
  };

  Extent& extentOf(const std::string& run);
  bool makeRoom(const std::string& run, Extent& extent, bool lossless);
  void insert(const pb::WorkerId& worker, const pb::OutputChunk& chunk, Extent& extent);

  Database& database_;
  std::map<std::string, Extent> extents_;
};

}  // namespace millrace
