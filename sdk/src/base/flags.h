#pragma once

#include <millrace/option_declarer.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/value_semantic.hpp>
#include <boost/program_options/variables_map.hpp>
#include <string>
#include <vector>

namespace millrace {

/// Stores the flags among `arguments` in `given`, and returns the other words. Flags cannot be abbreviated.
std::vector<std::string> parseFlags(const std::vector<std::string>& arguments,
                                    const boost::program_options::options_description& flags,
                                    boost::program_options::variables_map& given);

/// A flag for each of `options` that has help.
void addOptionFlags(boost::program_options::options_description& flags, const OptionDeclarer& options,
                    const std::string& prefix = {}, bool enforcesRequired = true);

/// `--master` and `--key-file`.
void addClusterFlags(boost::program_options::options_description& flags, std::string& master, std::string& keyFile);
void addKeyFlag(boost::program_options::options_description& flags, std::string& keyFile);

}  // namespace millrace
