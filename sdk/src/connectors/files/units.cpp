#include <millrace/file_input.h>
#include <millrace/file_output.h>
#include <millrace/plugin.h>

namespace millrace {

MILLRACE_UNIT(FileInput, "file-input", "reads lines, CSV, TSV or JSON Lines from files", FileInput::Options{});
MILLRACE_UNIT(LineInput, "line-input", "reads lines from files, whatever their extensions", LineInput::Options{});
MILLRACE_UNIT(FileOutput, "file-output", "writes part-* files to a directory, exactly once", FileOutput::Options{});

}  // namespace millrace
