#pragma once

#include <millrace/command_line.h>

#include <boost/program_options/options_description.hpp>
#include <optional>

#include "launch/run_options.h"

namespace millrace {

/// The flags that every topology has.
boost::program_options::options_description engineFlags(RunOptions& options);

struct CommandLine::Parser {
  /// Returns the exit status if the program should end, after `--help` or a mistake.
  std::optional<int> parse(int argc, const char* const* argv, bool allowWords);

  std::string summary;
  boost::program_options::options_description own{"Options of this topology", 110};
  /// Set by `parse`.
  std::optional<RunOptions> options;
};

}  // namespace millrace
