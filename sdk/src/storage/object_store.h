#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/storage.pb.h"
#include "storage/patience.h"

namespace millrace {

/// One cluster's packages, checkpoints and late tuples: in a directory, or in S3. Names are relative paths. For one
/// thread at a time.
class ObjectStore {
 public:
  /// Objects are read, and large ones written, in parts of this size. S3 takes none below 5 MiB but the last.
  static constexpr std::size_t kPartBytes = std::size_t{8} << 20;
  /// The object that shows a folder to be the cluster's.
  static constexpr const char* kMarker = "millrace-storage";
  static constexpr std::string_view kMarkerText = "millrace-storage-1\n";

  struct Entry {
    /// Within its folder.
    std::string name;
    /// S3 has none for a folder.
    std::int64_t writtenUnixMillis = 0;
  };
  /// Returns that many bytes, which last until the next call.
  using Source = std::function<std::string_view(std::uint64_t offset, std::size_t bytes)>;

  virtual ~ObjectStore() = default;

  /// Makes the cluster's folder. The bucket or the directory around it must exist.
  virtual void create() = 0;
  /// Whether the cluster's folder is there.
  virtual bool exists() = 0;

  /// The object appears whole, and is durable when this returns.
  virtual void write(const std::string& name, std::uint64_t size, const Source& source) = 0;
  /// Fewer bytes at its end, and none if there is no such object.
  virtual std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::size_t atMost) = 0;
  /// The objects and folders right in `folder`.
  virtual std::vector<Entry> list(const std::string& folder) = 0;
  /// Objects, or folders that are empty by then. Those that are missing do not matter.
  virtual void remove(const std::vector<std::string>& names) = 0;
  /// Makes it count as written now.
  virtual void touch(const std::string& name) = 0;
  /// Removes what is left of writes that began before then, and that `list` does not show.
  virtual void abortWrites(std::int64_t beforeUnixMillis) = 0;

  void put(const std::string& name, std::string_view bytes);
  /// Throws if there is no such object.
  void get(const std::string& name, const std::function<void(std::string_view)>& takePart);
};

inline bool isS3(const pb::StorageAccess& access) { return access.location().starts_with("s3://"); }

/// Reaches nothing yet.
std::unique_ptr<ObjectStore> openStorage(const pb::StorageAccess& access, Patience patience);

}  // namespace millrace
