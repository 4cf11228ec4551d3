#include "base/flags.h"

#include <boost/program_options/parsers.hpp>

#include "base/text.h"

namespace millrace {

namespace po = boost::program_options;

std::vector<std::string> parseFlags(const std::vector<std::string>& arguments, const po::options_description& flags,
                                    po::variables_map& given) {
  constexpr int kStyle = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
  try {
    const po::parsed_options parsed = po::command_line_parser(arguments).options(flags).style(kStyle).run();
    po::store(parsed, given);
    return po::collect_unrecognized(parsed.options, po::include_positional);
  } catch (const po::unknown_option& error) {
    // Without its value, which may be a password.
    throw po::unknown_option(error.get_option_name().substr(0, error.get_option_name().find('=')));
  }
}

void addOptionFlags(po::options_description& flags, const OptionDeclarer& options, const std::string& prefix,
                    bool enforcesRequired) {
  for (const OptionDeclarer::Option& option : options.options()) {
    if (option.help.empty()) continue;
    const std::string name = prefix + option.name;
    const std::string preset = option.get();
    std::string help = option.help;
    if (option.isRequired) {
      help += " (required)";
    } else if (!option.type.empty() && !preset.empty() && preset != "0") {
      help += " (default " + preset + ")";
    }
    const auto addValue = [&](auto* value) {
      flags.add_options()(name.c_str(), option.isRequired && enforcesRequired ? value->required() : value,
                          help.c_str());
    };
    if (option.type.empty()) {
      const bool isOn = preset == "true";
      const auto flip = [option, isOn](bool isGiven) { option.set(isOn != isGiven ? "true" : "false"); };
      flags.add_options()((prefix + (isOn ? "no-" : "") + option.name).c_str(), po::bool_switch()->notifier(flip),
                          ((isOn ? "do not " : "") + help).c_str());
    } else if (option.isList) {
      const auto setAll = [option](const std::vector<std::string>& items) { option.set(join(items, ",")); };
      addValue(po::value<std::vector<std::string>>()->value_name(option.type)->notifier(setAll));
    } else {
      addValue(po::value<std::string>()->value_name(option.type)->notifier(option.set));
    }
  }
}

void addClusterFlags(po::options_description& flags, std::string& master, std::string& keyFile) {
  flags.add_options()(
      "master", po::value(&master)->value_name("HOST:PORT"),
      "the master, or a list of masters with commas between; by default $MILLRACE_MASTER, or that of 'millrace up'");
  addKeyFlag(flags, keyFile);
}

void addKeyFlag(po::options_description& flags, std::string& keyFile) {
  flags.add_options()("key-file", po::value(&keyFile)->value_name("FILE"),
                      "the cluster key; by default $MILLRACE_KEY_FILE, or cluster.key in $MILLRACE_HOME");
}

}  // namespace millrace
