#include <algorithm>
#include <array>
#include <iostream>

#include "base/fail.h"
#include "base/flags.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/narrator.h"
#include "launch/command_line_parser.h"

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
  kTimeout = 128,
  /// Flags that it does not know are the topology's.
  kTopologyFlags = 256,
  kDot = 512,
  kTarget = 1 << 10,
  kUnit = 1 << 11,
  kDrop = 1 << 12,
  kSpread = 1 << 13,
  kUndo = 1 << 14,
  kSavepoint = 1 << 15,
  kSample = 1 << 16,
  kKeyFile = 1 << 17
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
    Command{"new", "NAME", 0, newProject, "write a starter project with a plugin, a topology and a test"},
    Command{"units", "[PLUGIN|TYPE]", kJson, listUnits,
            "list the built-in units, one of them, or a plugin's, with their options"},
    Command{"run", "FILE", kTopologyFlags, runFile, "run a YAML topology, a program or a package in this process"},
    Command{"submit", "FILE", kTopologyFlags, submitFile, "run one on the cluster"},
    Command{"graph", "FILE", kTopologyFlags | kDot, showGraph, "check one, and print its units and streams"},
    Command{"pack", "FILE", kTopologyFlags | kTarget, pack,
            "make a package of a YAML topology or a program, with all that it needs"},
    Command{"up", "", kSlaves, up, "start a cluster on this machine, under $MILLRACE_HOME"},
    Command{"down", "", 0, down, "stop that cluster"},
    Command{"key new", "", kKeyFile, makeKey, "make a cluster key, unless there is one"},
    Command{"key replace", "", kKeyFile, replaceKey,
            "replace the key in its file; then copy that out, and restart the daemons"},
    Command{"masters", "", kCluster | kJson, listMasters, "list the leading master and its standbys"},
    Command{"slaves", "", kCluster | kJson, listSlaves, "list the slaves"},
    Command{"list", "", kCluster | kJson, listTopologies, "list the running topologies, and the last that ended"},
    Command{"status", "NAME", kCluster | kJson, showStatus, "show a topology's state, workers, units and metrics"},
    Command{"top", "[NAME]", kCluster | kJson, showTop, "show each unit's load and the bottleneck, live"},
    Command{"tap", "NAME UNIT", kCluster | kJson | kFollow | kSample, tapUnit,
            "print a sample of the tuples that a unit emits, or a last unit reads"},
    Command{"ui", "", kCluster | kJson, showUi, "print a link that opens the dashboard"},
    Command{"wait", "NAME", kCluster, waitForEnd, "wait for a topology to end; succeeds only if it finished"},
    Command{"logs", "NAME", kCluster | kFollow | kUnit | kJson, showLogs, "print what a topology's tasks printed"},
    Command{"late", "NAME", kCluster | kJson, showLate, "print the late tuples that nothing read, as JSON Lines"},
    Command{"pause", "NAME", kCluster, pauseTopology, "ask a topology's inputs for no more tuples"},
    Command{"resume", "NAME", kCluster, resumeTopology, "let a paused topology go on"},
    Command{"kill", "NAME", kCluster | kForce, killTopology,
            "drain and flush a topology, or with a state directory stop it at a checkpoint"},
    Command{"stop", "NAME", kCluster | kSavepoint, stopTopology,
            "stop a topology with a savepoint, and print where that is"},
    Command{"rescale", "NAME UNIT=N...", kCluster | kDrop | kSpread, rescaleTopology,
            "change numbers of tasks, keeping the state"},
    Command{"rebalance", "NAME", kCluster | kDrop | kSpread, rescaleTopology,
            "spread a topology over the slaves there are now"},
    Command{"upgrade", "NAME FILE", kCluster | kDrop | kTopologyFlags, upgradeTopology,
            "go on with another version, keeping the state; without flags, with the old ones"},
    Command{"drain", "SLAVE", kCluster | kUndo, drainSlave, "move a slave's work to the others, and give it no more"},
    Command{"peek", "FILE", kRecords, peek, "print what the file input would emit, as a JSON object for each record"},
    Command{"call", "FUNCTION ARGUMENTS", kCluster | kTimeout, callFunction, "call a function that a topology serves"},
    Command{"cache get", "KEY", kCluster, getFromCache, "print a value of the public cache; fails if there is none"},
    Command{"cache set", "KEY VALUE", kCluster | kCondition, writeToCache,
            "set one; put -- before a value that starts with -"},
    Command{"cache erase", "KEY", kCluster | kCondition, writeToCache, "erase one"},
};

void printOverview(std::ostream& out) {
  out << "Usage: millrace COMMAND [OPTION]...\n\nCommands:\n";
  for (const Command& command : kCommands) out << fmt::format("  {:26}{}\n", command.usage(), command.summary);
  out << "\n'millrace COMMAND --help' lists a command's options, and 'millrace --version' gives the version.\n";
}

po::options_description flagsOf(const Command& command, Arguments& arguments) {
  po::options_description flags("Options", 110);
  auto add = flags.add_options();
  const auto takes = [&](Takes what) { return (command.takes & what) != 0; };
  if (takes(kSlaves))
    add("slaves", po::value(&arguments.slaves)->value_name("N")->default_value(arguments.slaves), "how many slaves");
  if (takes(kJson)) add("json", po::bool_switch(&arguments.json), "print JSON");
  if (takes(kDot)) add("dot", po::bool_switch(&arguments.dot), "print it for Graphviz");
  if (takes(kTarget))
    add("to,o", po::value(&arguments.target)->value_name("PACKAGE"), "by default the file's stem and .millrace");
  if (takes(kSavepoint))
    add("to", po::value(&arguments.target)->value_name("DIR"), "by default under $MILLRACE_HOME/savepoints");
  if (takes(kUnit))
    add("unit", po::value(&arguments.unit)->value_name("UNIT"), "only what this unit printed and logged");
  if (takes(kDrop)) add("drop-state", po::value(&arguments.dropped)->value_name("UNIT"), "let this unit start empty");
  if (takes(kSpread)) add("slaves", po::value(&arguments.spread)->value_name("N"), "how many slaves to spread over");
  if (takes(kUndo)) add("undo", po::bool_switch(&arguments.undo), "let it take work again");
  if (takes(kSample))
    add("limit", po::value(&arguments.limit)->value_name("N"),
        "stop after this many tuples; by default 10, or none with --follow");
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
  if (takes(kKeyFile)) addKeyFlag(flags, arguments.cluster.keyFile);
  add("help,h", "show this");
  return flags;
}

/// Takes the command's words, the last of which is the file, and the topology's flags out of `words`. Only the engine's
/// flags may come before the file.
std::vector<std::string> takeTopologyWords(std::vector<std::string>& words, const po::options_description& own,
                                           std::size_t ownWords) {
  RunOptions unused;
  const po::options_description engine = engineFlags(unused);
  std::vector<std::string> kept;
  std::vector<std::string> taken;
  std::size_t found = 0;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const bool hasFile = found == ownWords;
    const bool isFlag = word->size() > 1 && word->starts_with('-');
    const bool isLong = word->starts_with("--");
    const std::string name = isLong ? word->substr(2, word->find('=') - 2) : word->substr(0, 2);
    const bool isHelp = name == "help" || name == "-h";
    const po::option_description* flag = isFlag && !(isHelp && hasFile) ? own.find_nothrow(name, false) : nullptr;
    std::vector<std::string>& to = flag != nullptr ? kept : taken;
    if (isFlag && flag == nullptr) flag = engine.find_nothrow(name, false);
    if (isFlag && flag == nullptr && !hasFile) fail("the topology's own flags, such as '{}', go after its file", name);
    to.insert(isFlag || hasFile ? to.end() : to.begin() + static_cast<std::ptrdiff_t>(found++), *word);
    const bool lacksValue =
        flag != nullptr && flag->semantic()->min_tokens() > 0 && word->size() == name.size() + (isLong ? 2 : 0);
    if (lacksValue && word + 1 != words.end()) to.push_back(*++word);
  }
  words = kept;
  return found == ownWords ? taken : std::vector<std::string>();
}

int runCommand(const Command& command, std::vector<std::string> rest) {
  Arguments arguments;
  const po::options_description flags = flagsOf(command, arguments);
  try {
    po::variables_map given;
    const auto expected =
        static_cast<std::size_t>(command.words.empty() ? 0 : 1 + std::ranges::count(command.words, ' '));
    const bool takesTopology = (command.takes & kTopologyFlags) != 0;
    if (takesTopology) arguments.words = takeTopologyWords(rest, flags, expected);
    std::ranges::copy(parseFlags(rest, flags, given), std::back_inserter(arguments.words));
    if (given.count("help") > 0) {
      std::cout << fmt::format("Usage: millrace {} [OPTION]...\n  {}\n\n", command.usage(), command.summary) << flags;
      if (RunOptions unused; takesTopology && command.run != pack) std::cout << '\n' << engineFlags(unused);
      if (takesTopology) std::cout << "\nA program's own flags go after FILE.\n";
      return exit_status::kSuccess;
    }
    po::notify(given);
    if (arguments.words.size() < expected && !command.words.starts_with('['))
      fail("the command is 'millrace {}'", command.usage());
    if (arguments.words.size() > expected && !takesTopology && !command.words.ends_with("..."))
      fail("unexpected argument '{}'", arguments.words[expected]);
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
  std::vector<std::string> names(kCommands.size());
  std::ranges::transform(kCommands, names.begin(), &Command::name);
  if (!first.empty()) {
    logging::tell(first == "cache" ? "cache takes get, set or erase"
                  : first == "key" ? "key takes new or replace"
                                   : fmt::format("there is no command '{}'{}", first, suggestion(first, names)));
  }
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
