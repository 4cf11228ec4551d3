#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "proto/master.pb.h"

namespace millrace {

/// The files that the master keeps for others. It may block on the disk, so it runs beside the event loop.
class ObjectService {
 public:
  explicit ObjectService(fs::path directory);

  /// Answers a `missing_files`, `put` or `get` request.
  pb::Reply serve(const pb::Request& request);

  /// Removes uploads that were given up, and packages' files that are not `inUse` and were not asked for lately.
  void collectGarbage(const std::set<std::string>& inUse);

 private:
  fs::path pathOf(const std::string& name) const;
  void findMissing(const pb::Package& package, pb::Reply& reply);
  void put(const pb::PutRequest& request);
  void get(const pb::GetRequest& request, pb::Reply& reply);

  fs::path objects_;
  fs::path uploads_;
};

}  // namespace millrace
