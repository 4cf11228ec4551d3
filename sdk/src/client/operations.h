#pragma once

#include <string>

#include "client/console.h"
#include "client/master_client.h"

namespace millrace {

/// Asks for a rescale, a rebalance or an upgrade, waits until it holds or was undone, and returns the exit status.
int changeTopology(MasterClient& master, Console& console, pb::ChangeRequest change);

}  // namespace millrace
