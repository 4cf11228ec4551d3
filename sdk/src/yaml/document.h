#pragma once

#include <millrace/option_declarer.h>
#include <yaml-cpp/yaml.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/file.h"
#include "yaml/variables.h"

namespace millrace::yaml {

/// A value in a document, with the key that it stands under, or that its list does.
struct Item {
  YAML::Node node;
  int line;
  std::string key;
};

/// A YAML file, and the mistakes that are found while it is read. What reads an item throws at a mistake, for `attempt`
/// to note, so that all are reported at once.
class Document {
 public:
  /// Throws if it is no YAML. `shownName` is for messages.
  Document(const fs::path& file, std::string shownName, Variables variables);

  const Item& root() const { return root_; }
  bool isWhole() const { return passedOver_ == 0; }
  const Variables& variables() const { return variables_; }

  /// Runs `read`, and returns whether it read all without a mistake. An `Error` is one at `item`.
  bool attempt(const Item& item, const std::function<void()>& read);
  [[noreturn]] static void refuse(const Item& item, std::string problem);
  /// Throws an `Error` with all that were noted.
  void throwMistakes();
  /// From now on a variable without a value is no mistake: what depends on it is passed over.
  void excuseUnsetVariables(bool excuses) { excusesUnset_ = excuses; }

  std::string text(const Item& item);
  /// A value that is no list counts as a list of one.
  std::vector<Item> list(const Item& item);
  std::vector<Item> entries(const Item& item);
  /// Sets `options` from the entries of a map. Those under `others` are returned, and any further key is a mistake.
  /// `given` gets the options as text.
  std::map<std::string, Item> fill(const Item& item, const OptionDeclarer& options,
                                   const std::vector<std::string>& others = {}, Config* given = nullptr);

  /// The words that are read from now on are about the unit that starts at `line`.
  void enterUnit(const std::string& unit, int line);
  /// The same for those that were read since there were `first`.
  void assignWords(std::size_t first, const std::string& unit);
  std::size_t wordCount() const { return words_.size(); }
  /// The line of a problem that was found in the graph, going by the names that it quotes.
  int lineOf(const std::string& problem) const;
  std::string locate(const std::string& problem) const { return at(lineOf(problem), problem); }

 private:
  struct Mistake {
    int line;
    std::string problem;
  };
  struct Word {
    std::string text;
    std::string unit;
    int line;
  };

  std::string optionText(const Item& item, const OptionDeclarer::Option& option);
  std::string listText(const Item& item);
  std::string at(int line, const std::string& problem) const;

  const std::string name_;
  Variables variables_;
  const Item root_;
  bool excusesUnset_ = false;
  std::size_t passedOver_ = 0;
  std::vector<Mistake> mistakes_;
  std::string unit_;
  std::vector<Word> words_;
  std::map<std::string, int> unitLines_;
};

/// Such as `; did you mean 'x'?`, or if none is near `; choose from x, y`.
std::string advice(const std::string& given, const std::vector<std::string>& names);

}  // namespace millrace::yaml
