#pragma once

#include <millrace/option_declarer.h>

#include <cstdint>
#include <memory>
#include <string>

namespace millrace {

/// A topology's own flags beside the engine's, under one `--help`.
///
///     std::string input;
///     CommandLine flags("Counts words.");
///     flags.require("input", input, "the file to read").parse(argc, argv);
///     ...
///     return TopologySubmitter::submit(builder, flags);
class CommandLine {
 public:
  explicit CommandLine(std::string summary = {});
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// Adds `--name VALUE`, which `parse` stores in `target`. What `target` holds now is the default.
  /// `T` is any that `OptionDeclarer` takes. A `bool` takes no value, and if it is true the flag is `--no-name`.
  template <class T>
  CommandLine& add(const std::string& name, T& target, const std::string& help) {
    OptionDeclarer options;
    options.add(name, target, help);
    return add(options);
  }
  /// The same for a flag that must be given.
  template <class T>
  CommandLine& require(const std::string& name, T& target, const std::string& help) {
    OptionDeclarer options;
    options.require(name, target, help);
    return add(options);
  }
  /// A flag for each of `options`, with `prefix` before its name.
  CommandLine& add(const OptionDeclarer& options, const std::string& prefix = {});
  /// The same for a struct that has `declare(OptionDeclarer&)`, as the options of the built-in units do.
  template <class Options>
  CommandLine& addOptions(Options& target, const std::string& prefix = {}) {
    OptionDeclarer options;
    target.declare(options);
    return add(options, prefix);
  }

  /// Ends the process after `--help` (status 0) or after explaining a mistake (status 2).
  void parse(int argc, const char* const* argv);

 private:
  friend class TopologySubmitter;
  struct Parser;

  std::unique_ptr<Parser> parser_;
};

}  // namespace millrace
