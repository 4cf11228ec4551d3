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

enum Takes : unsigned {
  kCluster = 1,
  kJson = 2,
  kForce = 4,
  kFollow = 8,
  kSlaves = 16,
  kCondition = 32,
  kRecords = 64,
  kTimeout = 128
};

struct Command {
  std::string_view name;
  /// What stands for each word after the name.
  std::string_view words;
  unsigned takes;
  int (*run)(const Arguments&);
  std::string_view summary;

  std::string usage() const { return fmt::format("{}{}{}", name, words.empty() ? "" : " ", words); }
};

constexpr std::array kCommands{
    Command{"up", "", kSlaves, up, "start a cluster on this machine, under $MILLRACE_HOME"},
    Command{"down", "", 0, down, "stop that cluster"},
    Command{"slaves", "", kCluster | kJson, listSlaves, "list the slaves"},
    Command{"list", "", kCluster | kJson, listTopologies, "list the running topologies, and the last that ended"},
    Command{"status", "NAME", kCluster | kJson, showStatus, "show a topology's state, workers, units and metrics"},
    Command{"wait", "NAME", kCluster, waitForEnd, "wait for a topology to end; succeeds only if it finished"},
    Command{"logs", "NAME", kCluster | kFollow, showLogs, "print what a topology's tasks printed"},
    Command{"late", "NAME", kCluster, showLate, "print the late tuples that nothing read, as JSON Lines"},
    Command{"pause", "NAME", kCluster, pauseTopology, "ask a topology's inputs for no more tuples"},
    Command{"resume", "NAME", kCluster, resumeTopology, "let a paused topology go on"},
    Command{"kill", "NAME", kCluster | kForce, killTopology,
            "drain and flush a topology, or with a state directory stop it at a checkpoint"},
    Command{"peek", "FILE", kRecords, peek, "print what the file input would emit, as a JSON object for each record"},
    Command{"call", "FUNCTION ARGUMENTS", kCluster | kTimeout, callFunction, "call a function that a topology serves"},
    Command{"cache get", "KEY", kCluster, getFromCache, "print a value of the public cache; fails if there is none"},
    Command{"cache set", "KEY VALUE", kCluster | kCondition, writeToCache,
            "set one; put -- before a value that starts with -"},
    Command{"cache erase", "KEY", kCluster | kCondition, writeToCache, "erase one"},
};

void printOverview(std::ostream& out) {
  out << "Usage: millrace COMMAND [OPTION]...\n\nCommands:\n";
  for (const Command& command : kCommands) out << fmt::format("  {:25}{}\n", command.usage(), command.summary);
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
  if (takes(kCondition)) {
    const auto expect = [&](const std::string& value) { arguments.expected = value; };
    add("if", po::value<std::string>()->value_name("VALUE")->notifier(expect), "only if the key has this value now");
    add("if-absent", po::bool_switch(&arguments.expectsNone), "only if it has none");
  }
  OptionDeclarer options;
  if (takes(kRecords)) {
    add("limit", po::value(&arguments.limit)->value_name("N"), "stop after this many records");
    options.add("keep-going", arguments.keepGoing, "report each malformed record, and go on");
    arguments.input.declareDecoding(options);
  }
  if (takes(kTimeout)) options.add("timeout", arguments.timeout, "how long to wait for the answer");
  addOptionFlags(flags, options);
  if (takes(kCluster)) addClusterFlags(flags, arguments.cluster.master, arguments.cluster.keyFile);
  add("help,h", "show this");
  return flags;
}

int runCommand(const Command& command, const std::vector<std::string>& rest) {
  Arguments arguments;
  const po::options_description flags = flagsOf(command, arguments);
  try {
    po::variables_map given;
    arguments.words = parseFlags(rest, flags, given);
    if (given.count("help") > 0) {
      std::cout << fmt::format("Usage: millrace {} [OPTION]...\n  {}\n\n", command.usage(), command.summary) << flags;
      return exit_status::kSuccess;
    }
    po::notify(given);
    const auto expected =
        static_cast<std::size_t>(command.words.empty() ? 0 : 1 + std::ranges::count(command.words, ' '));
    if (arguments.words.size() < expected) fail("the command is 'millrace {}'", command.usage());
    if (arguments.words.size() > expected) fail("unexpected argument '{}'", arguments.words[expected]);
    if (arguments.expected && arguments.expectsNone) fail("--if and --if-absent exclude each other");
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
    if (words.size() > 1 && command.name == first + " " + words[1])
      return runCommand(command, {words.begin() + 2, words.end()});
  }
  if (!first.empty())
    logging::tell(first == "cache" ? "cache takes get, set or erase" : fmt::format("there is no command '{}'", first));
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
