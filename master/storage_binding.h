#pragma once

#include <functional>
#include <string>

#include "storage/object_store.h"

namespace millrace {

/// Makes sure that `storage` is the one that the cluster has used so far, and fills in its `cluster`.
///
/// `recorded` is the folder's name as the master's store has it. If that is empty, a folder is made and its name given
/// to `propose`, which returns the name that stands.
void bindStorage(pb::StorageAccess& storage, const std::string& recorded, const Patience& patience,
                 const std::function<std::string(const std::string&)>& propose);

}  // namespace millrace
