#pragma once

namespace millrace::scenarios {

/// Enough for each task's keyed state to need objects in the checkpoint store, and passes over them.
inline constexpr int kLedgerKeys = 5000;

}  // namespace millrace::scenarios
