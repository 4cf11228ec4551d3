#pragma once

#include <boost/program_options/options_description.hpp>
#include <functional>
#include <string>

#include "base/clock.h"

namespace millrace {

/// The value of a flag that gives a time-out in seconds. Throws if heartbeats could not meet it.
Duration timeoutFlag(const std::string& name, double seconds);

/// The `main` of a daemon. It fills `flags` from the command line, then from `MILLRACE_NAME_FLAG` variables, then from
/// the file that `--config` names; the first to give a value wins. It sets up the log, and calls `serve`.
/// `name` is `master` or `slave`. `secrets` are refused on the command line.
int runDaemon(int argc, const char* const* argv, const std::string& name, const std::string& summary,
              boost::program_options::options_description& flags, const std::function<void()>& serve,
              const boost::program_options::options_description& secrets = {""});

}  // namespace millrace
