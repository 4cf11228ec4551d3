#include <boost/program_options.hpp>
#include <cstdlib>
#include <iostream>

#include "base/fail.h"
#include "base/flags.h"
#include "base/log.h"
#include "client/narrator.h"
#include "launch/command_line_parser.h"
#include "launch/errand.h"
#include "topology/guarantee.h"

namespace millrace {

namespace po = boost::program_options;

po::options_description engineFlags(RunOptions& options) {
  po::options_description flags("Running it", 110);
  auto add = flags.add_options();
  add("local", "run every task in this process");
  add("remote", "submit to a cluster");
  addClusterFlags(flags, options.cluster.master, options.cluster.keyFile);
  add("name", po::value<std::string>()->value_name("NAME"), "run under another name");
  add("slaves", po::value<int>()->value_name("N"), "the number of slaves to spread over");
  add("detach", po::bool_switch(&options.detach), "return once the cluster has accepted the topology");
  add("guarantee", po::value<std::string>()->value_name("NAME"),
      "exactly-once or at-least-once (to insist on it), rerun, or at-most-once");
  add("state-dir", po::value<std::string>()->value_name("DIR"),
      "keep checkpoints here, and resume from the last one that is here");
  add("from-savepoint", po::value(&options.savepoint)->value_name("DIR"),
      "start with the state that 'millrace stop' has saved");
  add("drop-state", po::value(&options.dropped)->value_name("UNIT"),
      "let this unit start empty, from a savepoint or in an upgrade");
  add("save-request", po::value(&options.requestFile)->value_name("FILE"),
      "run nothing, and write what the HTTP API takes for a submission");
  add("ui", po::bool_switch(&options.servesDashboard), "serve the dashboard of a local run, and print its link");
  add("status", po::bool_switch(&options.showStatus),
      "at the end, show what 'millrace status' would, with the metrics");
  add("crash-test", po::bool_switch(&options.crashTest),
      "check locally that restores from checkpoints change no result");
  add("crash-test-allow", po::value(&options.crashTestAllowed)->value_name("UNIT"),
      "let the crash test repeat this unit's side effects");
  add("define,D", po::value<std::vector<std::string>>()->value_name("KEY=VALUE"), "a setting for the units' Config");
  add("help,h", "show this");
  return flags;
}

namespace {

void interpret(const po::variables_map& given, RunOptions& options) {
  const bool local = given.count("local") > 0;
  if (local && given.count("remote") > 0) fail("--local and --remote exclude each other");
  if (local && options.detach) fail("--detach needs a cluster, so it excludes --local");
  if (local) {
    options.mode = Mode::Local;
  } else if (given.count("remote") > 0 || given.count("master") > 0 || options.detach || !options.requestFile.empty()) {
    options.mode = Mode::Remote;
  }
  if (options.crashTest && !options.savepoint.empty()) fail("--crash-test starts from nothing, not from a savepoint");
  if (options.crashTest && (options.mode == Mode::Remote || given.count("state-dir") > 0)) {
    fail("--crash-test runs locally, with checkpoints of its own");
  }
  if (given.count("guarantee") > 0) options.overrides.guarantee = parseGuarantee(given["guarantee"].as<std::string>());
  if (given.count("state-dir") > 0) {
    if (given["state-dir"].as<std::string>().empty()) fail("--state-dir is empty");
    options.overrides.stateDir = fs::absolute(given["state-dir"].as<std::string>());
  }
  if (given.count("name") > 0) options.overrides.name = given["name"].as<std::string>();
  if (given.count("slaves") > 0) {
    options.overrides.slaves = given["slaves"].as<int>();
    if (options.overrides.slaves < 1) fail("--slaves must be at least 1");
  }
  if (given.count("define") == 0) return;
  for (const std::string& setting : given["define"].as<std::vector<std::string>>()) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) fail("-D takes KEY=VALUE, not '{}'", setting);
    options.overrides.config.put(setting.substr(0, equals), setting.substr(equals + 1));
  }
}

}  // namespace

std::optional<int> CommandLine::Parser::parse(int argc, const char* const* argv, bool allowWords) {
  const std::string program = argc > 0 ? fs::path(argv[0]).filename().string() : "topology";
  RunOptions parsed;
  if (argc > 0) parsed.arguments.assign(argv + 1, argv + argc);
  po::options_description all(110);
  if (!own.options().empty()) all.add(own);
  all.add(engineFlags(parsed));
  try {
    po::variables_map given;
    const std::vector<std::string> words = parseFlags(parsed.arguments, all, given);
    if (given.count("help") > 0) {
      std::cout << "Usage: " << program << " [OPTION]...\n" << summary << (summary.empty() ? "" : "\n") << all;
      return exit_status::kSuccess;
    }
    if (!allowWords && !words.empty()) fail("unexpected argument '{}'", words.front());
    po::notify(given);
    interpret(given, parsed);
  } catch (const std::exception& error) {
    logging::tell(fmt::format("{}; see '{} --help'", error.what(), program));
    return exit_status::kUsage;
  }
  options = std::move(parsed);
  return std::nullopt;
}

CommandLine::CommandLine(std::string summary) : parser_(std::make_unique<Parser>()) {
  parser_->summary = std::move(summary);
}

CommandLine::~CommandLine() = default;

CommandLine& CommandLine::add(const OptionDeclarer& options, const std::string& prefix) {
  // A package is made before its flags are known.
  addOptionFlags(parser_->own, options, prefix, Errand::current().kind != Errand::Kind::ListFiles);
  return *this;
}

void CommandLine::parse(int argc, const char* const* argv) {
  if (const std::optional<int> status = parser_->parse(argc, argv, false)) std::exit(*status);
}

}  // namespace millrace
