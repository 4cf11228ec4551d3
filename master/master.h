#pragma once

#include "base/stop_signals.h"
#include "master/options.h"

namespace millrace {

/// Leads the cluster until a signal comes; with ZooKeeper, whenever it is elected to.
void runMaster(MasterOptions options, const StopSignals& signals);

}  // namespace millrace
