#pragma once

#include <millrace/shell.h>

#include "base/file.h"

namespace millrace {

/// The first message to a child: the settings, and the task's place in the topology, as Storm spells them.
Value setupMessage(const TaskContext& task, const Config& config, const fs::path& pidDirectory);

/// Where the child runs. Resources that lie scattered are gathered in `scratch`, as they would lie on a slave.
fs::path workingDirectory(const ShellOptions& options, const fs::path& submittedIn, const TaskContext& task,
                          const fs::path& scratch);

}  // namespace millrace
