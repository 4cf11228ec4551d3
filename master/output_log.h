#pragma once

#include <map>
#include <set>
#include <string>

#include "master/database.h"
#include "proto/master.pb.h"

namespace millrace {

/// The newest of what each run's workers printed. It is stored, so that a restart of the master loses none of it.
class OutputLog {
 public:
  static constexpr std::int64_t kBytesPerRun = 4 << 20;

  explicit OutputLog(Database& database) : database_(database) {}

  /// For a master that takes over from others: starts anew, with numbers above theirs, and says so in the logs of the
  /// `inherited` runs. For one that is marked, it leaves a gap, which shows its submitter that output was lost.
  void takeOver(std::uint64_t generation, const std::map<std::string, bool>& inherited);

  /// Takes the chunks of `status` that are new, and returns the number of the next one. With `lossless` it drops only
  /// entries that were delivered, and takes no more while that leaves no room.
  std::uint64_t append(const pb::WorkerStatus& status, bool lossless);

  /// The attached submitter has the entries before `next`.
  void markDelivered(const std::string& run, std::uint64_t next);

  /// Fills `output` and `output_end`, from entry `next` or the oldest after it.
  void read(const std::string& run, std::uint64_t next, pb::Reply& reply);
  std::uint64_t end(const std::string& run) { return static_cast<std::uint64_t>(extentOf(run).end); }

  std::uint64_t delivered(const std::string& run) { return static_cast<std::uint64_t>(extentOf(run).delivered); }

  void forget(const std::string& run);

 private:
  struct Extent {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::int64_t bytes = 0;
    std::int64_t delivered = 0;
  };

  Extent& extentOf(const std::string& run);
  bool makeRoom(const std::string& run, Extent& extent, bool lossless);
  void insert(const pb::WorkerId& worker, const pb::OutputChunk& chunk, std::int64_t number, Extent& extent);
  void remark(const pb::WorkerId& worker, std::string text, Extent& extent);

  Database& database_;
  std::map<std::string, Extent> extents_;
  std::int64_t start_ = 0;
  std::set<std::string> inherited_;
};

}  // namespace millrace
