#include <algorithm>
#include <array>
#include <iostream>

#include "base/fail.h"
#include "base/flags.h"
#include "base/log.h"
#include "cli/commands.h"
#include "client/narrator.h"

namespace millrace::cli {
namespace {

namespace po = boost::program_options;

enum Takes : unsigned { kCluster = 1, kName = 2, kJson = 4, kForce = 8, kFollow = 16, kSlaves = 32 };

struct Command {
  std::string_view name;
  unsigned takes;
  int (*run)(const Arguments&);
  std::string_view summary;

  std::string usage() const { return fmt::format("{}{}", name, (takes & kName) != 0 ? " NAME" : ""); }
};

constexpr std::array kCommands{
    Command{"up", kSlaves, up, "start a cluster on this machine, under $MILLRACE_HOME"},
    Command{"down", 0, down, "stop that cluster"},
    Command{"slaves", kCluster | kJson, listSlaves, "list the slaves"},
    Command{"list", kCluster | kJson, listTopologies, "list the running topologies, and the last that ended"},
    Command{"status", kCluster | kName | kJson, showStatus, "show a topology's state, workers and units"},
    Command{"wait", kCluster | kName, waitForEnd, "wait for a topology to end; succeeds only if it finished"},
    Command{"logs", kCluster | kName | kFollow, showLogs, "print what a topology's tasks printed"},
    Command{"kill", kCluster | kName | kForce, killTopology,
            "end a topology's inputs, let it drain and flush, and wait for that"},
};

void printOverview(std::ostream& out) {
  out << "Usage: millrace COMMAND [OPTION]...\n\nCommands:\n";
  for (const Command& command : kCommands) out << fmt::format("  {:14}{}\n", command.usage(), command.summary);
  out << "\n'millrace COMMAND --help' lists a command's options, and 'millrace --version' gives the version.\n"
         "To submit a topology, run its program with --remote.\n";
}

po::options_description flagsOf(const Command& command, Arguments& arguments) {
  po::options_description flags("Options", 110);
  auto add = flags.add_options();
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  if (takes(kSlaves))
    add("slaves", po::value(&arguments.slaves)->value_name("N")->default_value(arguments.slaves), "how many slaves");
  if (takes(kJson)) add("json", po::bool_switch(&arguments.json), "print JSON");
  if (takes(kForce)) add("force", po::bool_switch(&arguments.force), "stop at once, without draining");
  if (takes(kFollow)) add("follow,f", po::bool_switch(&arguments.follow), "go on until the topology ends");
  if (takes(kCluster)) addClusterFlags(flags, arguments.cluster.master, arguments.cluster.keyFile);
  add("help,h", "show this");
  return flags;
}

int runCommand(const Command& command, const std::vector<std::string>& rest) {
  Arguments arguments;
  const po::options_description flags = flagsOf(command, arguments);
  try {
    po::variables_map given;
    const std::vector<std::string> words = parseFlags(rest, flags, given);
    if (given.count("help") > 0) {
      std::cout << fmt::format("Usage: millrace {} [OPTION]...\n  {}\n\n", command.usage(), command.summary) << flags;
      return exit_status::kSuccess;
    }
    po::notify(given);
    const std::size_t expected = (command.takes & kName) != 0 ? 1 : 0;
    if (words.size() < expected) fail("the topology's name is missing");
    if (words.size() > expected) fail("unexpected argument '{}'", words[expected]);
    if (expected > 0) arguments.topology = words.front();
  } catch (const std::exception& error) {
    logging::tell(fmt::format("{}; see 'millrace {} --help'", error.what(), command.name));
    return exit_status::kUsage;
  }
  const int status = command.run(arguments);
  if (!std::cout.flush()) fail("cannot write to standard output");
  return status;
}

int run(const std::vector<std::string>& words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "--help" || first == "-h" || first == "help") {
    printOverview(std::cout);
    return exit_status::kSuccess;
  }
  if (first == "--version") {
    std::cout << "millrace " MILLRACE_VERSION "\n";
    return exit_status::kSuccess;
  }
  for (const Command& command : kCommands) {
    if (command.name == first) return runCommand(command, {words.begin() + 1, words.end()});
  }
  if (!first.empty()) logging::tell(fmt::format("there is no command '{}'", first));
  printOverview(std::cerr);
  return exit_status::kUsage;
}

}  // namespace
}  // namespace millrace::cli

int main(int argc, char** argv) {
  try {
    return millrace::cli::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    millrace::logging::tell(error.what());
    return millrace::exit_status::kFailure;
  }
}
