#include "base/flags.h"

#include <boost/program_options/parsers.hpp>

namespace millrace {

namespace po = boost::program_options;

std::vector<std::string> parseFlags(const std::vector<std::string>& arguments, const po::options_description& flags,
                                    po::variables_map& given) {
  constexpr int kStyle = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  const po::parsed_options parsed = po::command_line_parser(arguments).options(flags).style(kStyle).run();
  po::store(parsed, given);
  return po::collect_unrecognized(parsed.options, po::include_positional);
}

void addClusterFlags(po::options_description& flags, std::string& master, std::string& keyFile) {
  auto add = flags.add_options();
  add("master", po::value(&master)->value_name("HOST:PORT"),
      "the master; by default $MILLRACE_MASTER, or that of 'millrace up'");
  add("key-file", po::value(&keyFile)->value_name("FILE"),
      "the cluster key; by default $MILLRACE_KEY_FILE, or cluster.key in $MILLRACE_HOME");
}

}  // namespace millrace
