#include <algorithm>
#include <iostream>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "client/narrator.h"
#include "client/render_json.h"
#include "plugins/catalog.h"
#include "yaml/document.h"
#include "yaml/recipes.h"

namespace millrace::cli {
namespace {

Json describe(std::string_view name, std::string_view help, bool isInput, const OptionDeclarer& declared) {
  Json options = Json::array();
  for (const OptionDeclarer::Option& option : declared.options()) {
    if (option.help.empty()) continue;
    options.push_back({{"name", option.name},
                       {"type", option.type.empty() ? "BOOL" : option.type},
                       {"required", option.isRequired},
                       {"default", option.get()},
                       {"help", option.help}});
  }
  return {{"name", name}, {"kind", isInput ? "input" : "output"}, {"help", help}, {"options", options}};
}

Json describe(const detail::UnitEntry& entry) {
  const std::unique_ptr<IUnit> unit(entry.make());
  OptionDeclarer options;
  unit->declareOptions(options);
  return describe(entry.name, entry.help, entry.isInput, options);
}

std::vector<Json> builtInUnits() {
  std::vector<Json> units;
  for (const detail::UnitEntry* entry : Catalog().all()) units.push_back(describe(*entry));
  for (const yaml::RecipeType& type : yaml::recipeTypes()) {
    const std::unique_ptr<yaml::Recipe> recipe = type.make();
    OptionDeclarer options;
    recipe->declare(options);
    units.push_back(describe(type.name, type.help, false, options));
  }
  return units;
}

std::string textOf(const Json& object, const char* key) { return printable(object.at(key).get<std::string>()); }

void print(const Json& unit) {
  std::cout << fmt::format("{} ({}): {}\n", textOf(unit, "name"), textOf(unit, "kind"), textOf(unit, "help"));
  for (const Json& option : unit.at("options")) {
    const std::string preset = textOf(option, "default");
    const bool isPlain = preset.empty() || preset == "0" || preset == "false";
    std::cout << fmt::format("  {:33} {}{}\n", textOf(option, "name") + ' ' + textOf(option, "type"),
                             textOf(option, "help"),
                             option.at("required") ? " (required)"
                             : isPlain             ? ""
                                                   : " (default " + preset + ")");
  }
}

}  // namespace

int listUnits(const Arguments& arguments) {
  const std::string wanted = arguments.words.empty() ? "" : arguments.words.front();
  std::vector<Json> units;
  const auto nameOf = [](const Json& unit) { return textOf(unit, "name"); };
  if (wanted.find_first_of("/.") != std::string::npos || fs::is_regular_file(wanted)) {
    Catalog().addPlugin(wanted);
    for (const detail::UnitEntry& entry : loadPlugin(wanted)) units.push_back(describe(entry));
  } else {
    units = builtInUnits();
    std::vector<std::string> names(units.size());
    std::ranges::transform(units, names.begin(), nameOf);
    std::erase_if(units, [&](const Json& unit) { return !wanted.empty() && nameOf(unit) != wanted; });
    if (units.empty()) fail("'{}' is neither a plugin nor a built-in unit{}", wanted, yaml::advice(wanted, names));
  }
  std::ranges::sort(units, {}, nameOf);
  if (arguments.json) {
    std::cout << dump(units);
    return exit_status::kSuccess;
  }
  for (const Json& unit : units) {
    if (&unit != &units.front()) std::cout << '\n';
    print(unit);
  }
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
