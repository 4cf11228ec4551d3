#pragma once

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
  /// `T` is `std::string`, `int`, `std::int64_t` or `double`; or `bool`, for a flag that takes no value.
  template <class T>
  CommandLine& add(const std::string& name, T& target, const std::string& help) {
    return define(name, target, help, false);
  }
  /// The same for a flag that must be given.
  template <class T>
  CommandLine& require(const std::string& name, T& target, const std::string& help) {
    return define(name, target, help, true);
  }

  /// Ends the process after `--help` (status 0) or after explaining a mistake (status 2).
  void parse(int argc, const char* const* argv);

 private:
  friend class TopologySubmitter;
  struct Parser;

  template <class T>
  CommandLine& define(const std::string& name, T& target, const std::string& help, bool required);

  std::unique_ptr<Parser> parser_;
};

}  // namespace millrace
