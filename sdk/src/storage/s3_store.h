#pragma once

#include <initializer_list>

#include "storage/object_store.h"
#include "storage/s3_connection.h"

namespace millrace {

/// Objects in a bucket of S3 or of a service like it.
class S3Store final : public ObjectStore {
 public:
  S3Store(const pb::StorageAccess& access, Patience patience);

  void create() override;
  bool exists() override;
  void write(const std::string& name, std::uint64_t size, const Source& source) override;
  std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::size_t atMost) override;
  std::vector<Entry> list(const std::string& folder) override;
  void remove(const std::vector<std::string>& names) override;
  void touch(const std::string& name) override;
  void abortWrites(std::int64_t beforeUnixMillis) override;

 private:
  struct Answer : S3Connection::Response {
    /// One of the codes that the caller expects, or none.
    std::string error;
  };

  /// Retries what S3 says may be retried, and throws for any other error whose code is not `expected`.
  Answer call(const S3Connection::Request& request, std::initializer_list<std::string_view> expected = {});
  std::string pathOf(const std::string& name) const { return bucket_ + "/" + prefix_ + name; }
  void writeParts(const std::string& name, const std::string& upload, std::uint64_t size, const Source& source);

  const std::string location_;
  std::string bucket_;
  /// With the cluster's folder, and a slash at its end.
  std::string prefix_;
  const Patience patience_;
  S3Connection connection_;
};

}  // namespace millrace
