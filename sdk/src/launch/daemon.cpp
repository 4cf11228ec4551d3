#include "launch/daemon.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options/parsers.hpp>
#include <iostream>
#include <sstream>

#include "base/fail.h"
#include "base/file.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/text.h"
#include "client/narrator.h"

namespace millrace {
namespace {

namespace po = boost::program_options;

void readEnvironment(const std::string& prefix, const po::options_description& flags, po::variables_map& given) {
  const auto flagOf = [&](const std::string& variable) {
    if (!variable.starts_with(prefix)) return std::string();
    std::string flag = boost::to_lower_copy(variable.substr(prefix.size()));
    std::ranges::replace(flag, '_', '-');
    return flag;
  };
  po::store(po::parse_environment(flags, boost::function1<std::string, std::string>(flagOf)), given);
}

void readConfigFile(const std::string& path, const po::options_description& flags, po::variables_map& given) {
  std::istringstream text(std::string(withoutByteOrderMark(readFile(path))));
  int number = 1;
  std::istringstream lines(text.str());
  for (std::string line; std::getline(lines, line); ++number) {
    const std::size_t mark = line.find('#');
    if (mark != std::string::npos && line.find('=') < mark &&
        std::isspace(static_cast<unsigned char>(line[mark - 1])) == 0)
      fail("in '{}', line {}: '#' begins a comment. Put a space before it, or give that value as a variable", path,
           number);
  }
  try {
    po::store(po::parse_config_file(text, flags), given);
  } catch (const po::error& error) {
    fail("in '{}': {}", path, error.what());
  }
}

}  // namespace

Duration timeoutFlag(const std::string& name, double seconds) {
  constexpr double kLongest = 1e6;
  if (seconds >= 1 && seconds <= kLongest)
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
  fail("--{} must be from 1 to {:.0f} seconds", name, kLongest);
}

int runDaemon(int argc, const char* const* argv, const std::string& name, const std::string& summary,
              po::options_description& flags, const std::function<void()>& serve,
              const po::options_description& secrets) {
  const std::string program = "millrace-" + name;
  const std::string prefix = "MILLRACE_" + boost::to_upper_copy(name) + "_";
  std::string logFile;
  auto add = flags.add_options();
  add("log-file", po::value(&logFile)->value_name("FILE"), "log to this file, which is rotated, not to standard error");
  add("config", po::value<std::string>()->value_name("FILE"), "read further options from lines of 'name = value'");
  add("help,h", "show this");
  if (!secrets.options().empty()) flags.add(secrets);
  try {
    po::variables_map given;
    const std::vector<std::string> words = parseFlags({argv + 1, argv + argc}, flags, given);
    if (given.count("help") > 0) {
      std::cout << "Usage: " << program << " [OPTION]...\n"
                << summary << "\n\n"
                << flags << "\nEach option can also be a variable: --log-file is " << prefix << "LOG_FILE.\n";
      return exit_status::kSuccess;
    }
    if (!words.empty()) fail("unexpected argument '{}'", words.front());
    for (const auto& secret : secrets.options()) {
      if (given.count(secret->long_name()) > 0)
        fail("--{} would show in ps; give it in the --config file or the environment", secret->long_name());
    }
    readEnvironment(prefix, flags, given);
    if (given.count("config") > 0) readConfigFile(given["config"].as<std::string>(), flags, given);
    po::notify(given);
  } catch (const std::exception& error) {
    logging::tell(fmt::format("{}; see '{} --help'", error.what(), program));
    return exit_status::kUsage;
  }
  try {
    logging::configure(name, logFile);
    allowManyDescriptors();
    serve();
    return exit_status::kSuccess;
  } catch (const std::exception& error) {
    logging::tell(error.what());
    return exit_status::kFailure;
  }
}

}  // namespace millrace
