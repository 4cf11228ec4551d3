#include "storage/object_store.h"

#include "base/fail.h"
#include "storage/directory_store.h"
#include "storage/s3_store.h"

namespace millrace {

void ObjectStore::put(const std::string& name, std::string_view bytes) {
  write(name, bytes.size(), [bytes](std::uint64_t offset, std::size_t size) { return bytes.substr(offset, size); });
}

void ObjectStore::get(const std::string& name, const std::function<void(std::string_view)>& takePart) {
  for (std::uint64_t offset = 0;; offset += kPartBytes) {
    const std::optional<std::string> part = read(name, offset, kPartBytes);
    if (!part) fail("the storage has no object '{}'", name);
    takePart(*part);
    if (part->size() < kPartBytes) return;
  }
}

std::unique_ptr<ObjectStore> openStorage(const pb::StorageAccess& access, Patience patience) {
  if (isS3(access)) return std::make_unique<S3Store>(access, std::move(patience));
  return std::make_unique<DirectoryStore>(fs::path(access.location()) / access.cluster(), std::move(patience));
}

}  // namespace millrace
