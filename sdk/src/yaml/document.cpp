#include "yaml/document.h"

#include <millrace/limits.h>
#include <yaml-cpp/depthguard.h>

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace millrace::yaml {
namespace {

/// Aliases can make a small file stand for very many.
constexpr std::size_t kMostWords = 1000000;

Item parse(const fs::path& file, const std::string& name, Variables& variables) {
  if (fs::file_size(file) > limits::kPlanBytes)
    fail("'{}' is over the limit of {} MiB for a topology", name, limits::kPlanBytes >> 20);
  const std::string text = readFile(file);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(variables.protect(text));
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.empty()) fail("'{}' is empty; a topology has 'units' and 'streams'", name);
    if (documents.size() > 1)
      fail("{}:{}: a file holds one topology, and here a second starts", name, documents[1].Mark().line + 1);
    return {documents.front(), documents.front().Mark().line + 1, "the file"};
  } catch (const YAML::DeepRecursion& error) {
    fail("{}:{}: it is nested too deeply", name, error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    const bool hasTabs = text.find("\n\t") != std::string::npos;
    const bool hasOnlyReturns = text.find('\r') != std::string::npos && text.find('\n') == std::string::npos;
    fail("{}:{}: this is not valid YAML: {}{}", name, error.mark.line + 1, error.msg,
         hasTabs          ? "; indent with spaces, not tabs"
         : hasOnlyReturns ? "; end its lines with line feeds"
                          : "");
  }
}

template <class Value>
std::string textAsOption(Value value) {
  OptionDeclarer options;
  options.add("", value, "");
  return options.options().front().get();
}

}  // namespace

std::string advice(const std::string& given, const std::vector<std::string>& names) {
  const std::string nearest = suggestion(given, names);
  return !nearest.empty() ? nearest : names.empty() ? "; there are none" : "; choose from " + join(names);
}

Document::Document(const fs::path& file, std::string shownName, Variables variables)
    : name_(std::move(shownName)), variables_(std::move(variables)), root_(parse(file, name_, variables_)) {}

void Document::refuse(const Item& item, std::string problem) { throw Mistake{item.line, std::move(problem)}; }

bool Document::attempt(const Item& item, const std::function<void()>& read) {
  const std::size_t before = mistakes_.size() + passedOver_;
  try {
    read();
  } catch (const Mistake& mistake) {
    mistakes_.push_back(mistake);
  } catch (const FatalError&) {
    throw;
  } catch (const std::exception& error) {
    mistakes_.push_back({item.line, error.what()});
  } catch (const Variables::Unset&) {
    ++passedOver_;
  }
  return mistakes_.size() + passedOver_ == before;
}

std::string Document::at(int line, const std::string& problem) const {
  return fmt::format("{}:{}: {}", name_, line, problem);
}

void Document::throwMistakes() {
  constexpr std::size_t kMostShown = 50;
  if (mistakes_.empty()) return;
  std::ranges::stable_sort(mistakes_, {}, &Mistake::line);
  std::string text = fmt::format("'{}' has {}:", name_, counted(mistakes_.size(), "mistake"));
  mistakes_.resize(std::min(mistakes_.size(), kMostShown));
  for (const auto& [line, problem] : mistakes_) text += "\n  - " + at(line, problem);
  throw Error(text);
}

std::string Document::text(const Item& item) {
  if (item.node.IsNull()) refuse(item, fmt::format("'{}' has no value; for an empty text, write \"\"", item.key));
  if (!item.node.IsScalar())
    refuse(item, fmt::format("'{}' takes one value, not a {}", item.key, item.node.IsMap() ? "map" : "list"));
  if (words_.size() >= kMostWords) failFatally("'{}' has more than {} values", name_, kMostWords);
  try {
    words_.push_back({variables_.expand(item.node.Scalar()), unit_, item.line});
    return words_.back().text;
  } catch (const Variables::Unset& unset) {
    if (excusesUnset_) throw;
    refuse(item, fmt::format("the variable {0} is not set; set it in the environment, or write ${{{0}:-default}}, or "
                             "$${{{0}}} to keep it as text",
                             unset.name));
  } catch (const Error& error) {
    refuse(item, error.what());
  }
}

std::vector<Item> Document::list(const Item& item) {
  if (item.node.IsNull()) return {};
  if (!item.node.IsSequence()) return {item};
  std::vector<Item> items;
  for (const YAML::Node& node : item.node)
    items.push_back({node, node.IsNull() ? item.line : node.Mark().line + 1, item.key});
  return items;
}

std::vector<Item> Document::entries(const Item& item) {
  if (item.node.IsNull()) return {};
  if (!item.node.IsMap())
    refuse(item, fmt::format("'{}' takes lines of the form 'key: value', not {}", item.key,
                             item.node.IsSequence() ? "a list" : "one value"));
  std::vector<Item> items;
  std::set<std::string> keys;
  for (const auto& entry : item.node) {
    const Item key{entry.first, entry.first.Mark().line + 1, "a key of " + item.key};
    attempt(key, [&] {
      const std::string name = text(key);
      if (!keys.insert(name).second) fail("'{}' has the key '{}' twice", item.key, name);
      items.push_back({entry.second, key.line, name});
    });
  }
  return items;
}

std::string Document::listText(const Item& item) {
  std::vector<std::string> texts;
  for (const Item& each : list(item)) texts.push_back(text(each));
  return textAsOption(texts);
}

std::string Document::optionText(const Item& item, const OptionDeclarer::Option& option) {
  if (!option.isList) return text(item);
  if (!option.isMap) return listText(item);
  std::map<std::string, std::string> texts;
  for (const Item& entry : entries(item)) texts[entry.key] = entry.node.IsSequence() ? listText(entry) : text(entry);
  return textAsOption(texts);
}

std::map<std::string, Item> Document::fill(const Item& item, const OptionDeclarer& options,
                                           const std::vector<std::string>& others, Config* given) {
  std::vector<std::string> names = others;
  for (const OptionDeclarer::Option& option : options.options()) {
    if (!option.help.empty()) names.push_back(option.name);
  }
  std::map<std::string, Item> found;
  for (const Item& entry : entries(item)) {
    attempt(entry, [&] {
      if (std::ranges::count(names, entry.key) == 0)
        fail("there is no {} '{}' here{}", item.key == "options" ? "option" : "key", entry.key,
             advice(entry.key, names));
      found.emplace(entry.key, entry);
      const auto option = std::ranges::find(options.options(), entry.key, &OptionDeclarer::Option::name);
      if (option == options.options().end()) return;
      const std::string value = optionText(entry, *option);
      option->set(value);
      if (given != nullptr) given->put(entry.key, value);
    });
  }
  return found;
}

void Document::enterUnit(const std::string& unit, int line) {
  unit_ = unit;
  unitLines_[unit] = line;
}

void Document::assignWords(std::size_t first, const std::string& unit) {
  for (Word& word : std::span(words_).subspan(first)) word.unit = unit;
}

int Document::lineOf(const std::string& problem) const {
  const std::string_view said = std::string_view(problem).substr(0, problem.find("; did you mean"));
  // The first unit that it names, and there the first other name.
  std::string unit;
  int line = root_.line;
  std::size_t first = std::string::npos;
  for (const auto& [name, start] : unitLines_) {
    for (const std::string& spelling :
         {fmt::format("'{}'", name), fmt::format("'{}-combine'", name), fmt::format(" {} -> ", name)}) {
      if (said.find(spelling) < first) std::tie(unit, line, first) = std::tuple(name, start, said.find(spelling));
    }
  }
  first = std::string::npos;
  for (const Word& word : words_) {
    if (!unit.empty() && (word.unit != unit || word.text == unit)) continue;
    // An aggregate has its field in brackets.
    const std::size_t open = word.text.find('(') + 1;
    for (const std::string& name : {word.text, word.text.substr(open, word.text.find(')') - open)}) {
      const std::size_t place = said.find(fmt::format("'{}'", name));
      if (place < first) std::tie(line, first) = std::tuple(word.line, place);
    }
  }
  return line;
}

}  // namespace millrace::yaml
