#include <millrace/plugin.h>
#include <millrace/shell.h>

namespace millrace {

MILLRACE_UNIT(ShellInput, "shell-input", "runs a Storm spout in another language", ShellInput::Options{});
MILLRACE_UNIT(ShellOutput, "shell-output", "runs a Storm bolt in another language", ShellOutput::Options{});

}  // namespace millrace
