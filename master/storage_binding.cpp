#include "master/storage_binding.h"

#include "base/fail.h"
#include "base/text.h"

namespace millrace {

void bindStorage(pb::StorageAccess& storage, const std::string& recorded, const Patience& patience,
                 const std::function<std::string(const std::string&)>& propose) {
  storage.set_cluster(recorded);
  if (recorded.empty()) {
    storage.set_cluster("cluster-" + randomHex(16));
    const std::unique_ptr<ObjectStore> own = openStorage(storage, patience);
    own->create();
    const std::string standing = propose(storage.cluster());
    if (standing != storage.cluster()) own->remove({ObjectStore::kMarker, ""});
    storage.set_cluster(standing);
  }
  if (openStorage(storage, patience)->exists()) return;
  fail(
      "the storage '{}' is not the one that this cluster uses: it has no folder '{}'. All masters and slaves must "
      "reach "
      "the same directory or bucket. To move the storage, stop the cluster and copy that folder",
      storage.location(), storage.cluster());
}

}  // namespace millrace
