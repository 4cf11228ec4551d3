#pragma once

#include <millrace/config.h>

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace {

/// Gives names to the members that configure a unit, one line for each. Their values in the submitter, after the unit's
/// own `put`, reach the same members in every task. `CommandLine::add` makes flags of them.
class OptionDeclarer {
 public:
  struct Option {
    std::string name;
    /// Such as `TEXT` or `csv|tsv`. Empty for a bool.
    std::string type;
    /// Empty for what the unit works out itself, which is no flag.
    std::string help;
    bool isRequired = false;
    bool isList = false;
    std::function<std::string()> get;
    /// Throws for text that does not parse.
    std::function<void(const std::string&)> set;
    /// Its items are `NAME=VALUE`.
    bool isMap = false;
  };

  /// `T` is `std::string`, `bool`, `int`, `std::int64_t`, `double`, `std::chrono::milliseconds` (as text such as
  /// `250ms`, `1.5s`, `10m`, `2h` or `7d`), `std::vector<std::string>` (`a,b`) or `std::map<std::string, std::string>`
  /// (`a=1,b=2`). In the last two, a backslash takes the next character as it is.
  template <class T>
  void add(std::string name, T& target, std::string help);

  /// The same for one that must not be empty.
  template <class T>
  void require(std::string name, T& target, std::string help) {
    add(std::move(name), target, std::move(help));
    options_.back().isRequired = true;
  }

  /// An enum, whose values from 0 on have the names `choices`.
  template <class Enum>
    requires std::is_enum_v<Enum>
  void add(std::string name, Enum& target, const std::vector<std::string>& choices, std::string help) {
    addChoice(
        std::move(name), choices, std::move(help), [&target] { return static_cast<std::size_t>(target); },
        [&target](std::size_t index) { target = static_cast<Enum>(index); });
  }

  /// Sets the members that `config` has values for.
  void load(const Config& config) const;
  void save(Config& config) const;
  /// Throws if a required one is empty.
  void checkRequired() const;

  const std::vector<Option>& options() const { return options_; }

 private:
  void addChoice(std::string name, const std::vector<std::string>& choices, std::string help,
                 std::function<std::size_t()> get, std::function<void(std::size_t)> set);

  std::vector<Option> options_;
};

}  // namespace millrace
