#pragma once

#include "base/file.h"
#include "storage/object_store.h"

namespace millrace {

/// Objects as files. What it makes gets the permissions of the directory around the cluster's folder, so that daemons
/// and workers that run as different users can share it through a group.
class DirectoryStore final : public ObjectStore {
 public:
  DirectoryStore(fs::path folder, Patience patience) : folder_(std::move(folder)), patience_(std::move(patience)) {}

  void create() override;
  bool exists() override;
  void write(const std::string& name, std::uint64_t size, const Source& source) override;
  std::optional<std::string> read(const std::string& name, std::uint64_t offset, std::size_t atMost) override;
  std::vector<Entry> list(const std::string& folder) override;
  void remove(const std::vector<std::string>& names) override;
  void touch(const std::string& name) override;
  /// A draft is listed as any object is, and goes with its age or its folder.
  void abortWrites(std::int64_t /*beforeUnixMillis*/) override {}

 private:
  /// Waits while the folder is away, as when a mount is missing.
  void whileMounted(const std::function<void()>& work);
  fs::perms permissions() const;
  void makeFolder(const fs::path& folder) const;
  void publish(const fs::path& target, std::uint64_t size, const Source& source) const;

  const fs::path folder_;
  const Patience patience_;
};

}  // namespace millrace
