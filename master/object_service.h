#pragma once

#include <set>
#include <string>

#include "base/file.h"
#include "proto/master.pb.h"
#include "storage/object_store.h"

namespace millrace {

/// Reads and writes the cluster's storage for others, and removes what nobody needs. It blocks, so it runs beside the
/// event loop.
class ObjectService {
 public:
  /// Uploads are put together in the directory `uploads`.
  ObjectService(std::unique_ptr<ObjectStore> storage, fs::path uploads);

  /// Answers a `missing_files`, `put` or `get` request.
  pb::Reply serve(const pb::Request& request);

  /// Removes uploads that were given up, and what is not `inUse`: the pieces of runs that have `ended` or never began,
  /// and packages' files that were not asked for lately. `inUse` holds run ids, SHA-256 digests and late tuples'
  /// folders. `confirm` is called before each removal, and throws if another master may know better.
  void collectGarbage(const std::set<std::string>& inUse, const std::set<std::string>& ended,
                      const std::function<void()>& confirm);

 private:
  bool isIntact(const pb::PackageFile& file);
  void findMissing(const pb::Package& package, pb::Reply& reply);
  void put(const pb::PutRequest& request, pb::Reply& reply);
  void get(const pb::GetRequest& request, pb::Reply& reply);
  /// Unless something was written to it after that time.
  void removeFolder(const std::string& folder, std::int64_t writtenAt, std::int64_t ifBefore,
                    const std::function<void()>& confirm);

  std::unique_ptr<ObjectStore> storage_;
  fs::path uploads_;
};

}  // namespace millrace
