#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "proto/master.pb.h"
#include "storage/piece_store.h"

namespace millrace {

/// The files that the master keeps for others. It may block on the disk, so it runs beside the event loop.
class ObjectService {
 public:
  explicit ObjectService(const fs::path& directory);

  /// Answers a `missing_files`, `put` or `get` request.
  pb::Reply serve(const pb::Request& request);

  /// Removes the pieces that a run no longer needs.
  void sweep(const std::string& run, const PieceSweep& sweep);

  /// Removes uploads that were given up, and what is not `inUse`: the pieces of runs that have `ended` or never began,
  /// and packages' files that were not asked for lately. `inUse` holds run ids and SHA-256 digests.
  void collectGarbage(const std::set<std::string>& inUse, const std::set<std::string>& ended);

 private:
  fs::path pathOf(const std::string& name) const;
  void findMissing(const pb::Package& package, pb::Reply& reply);
  void put(const pb::PutRequest& request);
  void get(const pb::GetRequest& request, pb::Reply& reply);

  fs::path objects_;
  fs::path uploads_;
};

}  // namespace millrace
