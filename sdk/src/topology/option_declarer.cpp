#include <millrace/option_declarer.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>

#include "base/clock.h"
#include "base/fail.h"
#include "base/text.h"

namespace millrace {
namespace {

using std::chrono::milliseconds;
using Texts = std::vector<std::string>;
using TextMap = std::map<std::string, std::string>;

constexpr std::array<std::pair<std::string_view, milliseconds>, 5> kUnits{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char c : text) {
    if (c == '\\' || special.find(c) != std::string_view::npos) result += '\\';
    result += c;
  }
  return result;
}

/// The items of a list, each cut in two at its first `=` if `hasValues`.
std::vector<Texts> splitItems(const std::string& text, bool hasValues) {
  std::vector<Texts> items(text.empty() ? 0 : 1, Texts(1));
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',') {
      items.emplace_back(1);
    } else if (text[at] == '=' && hasValues && items.back().size() == 1) {
      items.back().emplace_back();
    } else {
      items.back().back() += text[text[at] == '\\' && at + 1 < text.size() ? ++at : at];
    }
  }
  return items;
}

template <class T>
std::string toText(const T& value) {
  return fmt::format("{}", value);
}

std::string toText(milliseconds duration) {
  if (duration == 0ms) return "0";
  const auto& [name, unit] = *std::ranges::find(kUnits, 0ms, [&](const auto& each) { return duration % each.second; });
  return fmt::format("{}{}", duration / unit, name);
}

std::string toText(const Texts& list) {
  Texts items;
  for (const std::string& item : list) items.push_back(escaped(item, ","));
  return join(items, ",");
}

std::string toText(const TextMap& map) {
  Texts items;
  for (const auto& [key, value] : map) items.push_back(escaped(key, ",=") + '=' + escaped(value, ","));
  return join(items, ",");
}

void read(const Config& from, const std::string& name, std::string& to) { to = from.getString(name); }
void read(const Config& from, const std::string& name, bool& to) { to = from.getBool(name); }
void read(const Config& from, const std::string& name, std::int64_t& to) { to = from.getInt(name); }
void read(const Config& from, const std::string& name, double& to) { to = from.getDouble(name); }

void read(const Config& from, const std::string& name, int& to) {
  if (!std::in_range<int>(from.getInt(name))) fail("the option '{}' is out of range: {}", name, from.getInt(name));
  to = static_cast<int>(from.getInt(name));
}

void read(const Config& from, const std::string& name, milliseconds& to) {
  const std::string& text = from.getString(name);
  double count = -1;
  const std::string_view suffix(std::from_chars(text.data(), text.data() + text.size(), count).ptr,
                                text.data() + text.size());
  const auto* unit = std::ranges::find(kUnits, suffix, [](const auto& each) { return each.first; });
  const double millis =
      unit == kUnits.end() ? (text == "0" ? 0 : -1) : count * static_cast<double>(unit->second.count());
  if (!(millis >= 0 && millis / 1000 <= toSeconds(kLongestWait)) || std::abs(millis - std::round(millis)) > 0.001) {
    fail("the option '{}' is '{}', which is not a duration in whole milliseconds, such as 250ms, 1.5s, 10m, 2h or 7d",
         name, text);
  }
  to = milliseconds(std::llround(millis));
}

void read(const Config& from, const std::string& name, Texts& to) {
  to.clear();
  for (Texts& item : splitItems(from.getString(name), false)) to.push_back(std::move(item.front()));
}

void read(const Config& from, const std::string& name, TextMap& to) {
  to.clear();
  for (const Texts& item : splitItems(from.getString(name), true)) {
    // The text is not shown, since it may hold a password.
    if (item.size() == 1) fail("the option '{}' takes NAME=VALUE,... with a backslash before any other comma", name);
    to[item.front()] = item.back();
  }
}

template <class T>
constexpr const char* kTypeName = "N";
template <>
constexpr const char* kTypeName<bool> = "";
template <>
constexpr const char* kTypeName<std::string> = "TEXT";
template <>
constexpr const char* kTypeName<milliseconds> = "DURATION";
template <>
constexpr const char* kTypeName<Texts> = "A,B";
template <>
constexpr const char* kTypeName<TextMap> = "NAME=VALUE";

}  // namespace

template <class T>
void OptionDeclarer::add(std::string name, T& target, std::string help) {
  const auto set = [&target, name](const std::string& text) {
    Config config;
    config.put(name, text);
    read(config, name, target);
  };
  options_.push_back({std::move(name), kTypeName<T>, std::move(help), false,
                      std::same_as<T, Texts> || std::same_as<T, TextMap>, [&target] { return toText(target); }, set,
                      std::same_as<T, TextMap>});
}

template void OptionDeclarer::add(std::string, std::string&, std::string);
template void OptionDeclarer::add(std::string, bool&, std::string);
template void OptionDeclarer::add(std::string, int&, std::string);
template void OptionDeclarer::add(std::string, std::int64_t&, std::string);
template void OptionDeclarer::add(std::string, double&, std::string);
template void OptionDeclarer::add(std::string, milliseconds&, std::string);
template void OptionDeclarer::add(std::string, Texts&, std::string);
template void OptionDeclarer::add(std::string, TextMap&, std::string);

void OptionDeclarer::addChoice(std::string name, const Texts& choices, std::string help,
                               std::function<std::size_t()> get, std::function<void(std::size_t)> set) {
  auto setByName = [name, choices, set = std::move(set)](const std::string& text) {
    const auto found = std::ranges::find_if(
        choices, [&](const std::string& each) { return ::strcasecmp(each.c_str(), text.c_str()) == 0; });
    if (found == choices.end())
      fail("the option '{}' is '{}'; choose one of {}{}", name, text, join(choices), suggestion(text, choices));
    set(static_cast<std::size_t>(found - choices.begin()));
  };
  options_.push_back({std::move(name), join(choices, "|"), std::move(help), false, false,
                      [choices, get = std::move(get)] { return choices.at(get()); }, std::move(setByName)});
}

void OptionDeclarer::load(const Config& config) const {
  for (const Option& option : options_) {
    if (config.has(option.name)) option.set(config.getString(option.name));
  }
}

void OptionDeclarer::save(Config& config) const {
  for (const Option& option : options_) config.put(option.name, option.get());
}

void OptionDeclarer::checkRequired() const {
  for (const Option& option : options_) {
    if (option.isRequired && option.get().empty()) fail("the option '{}' is empty: {}", option.name, option.help);
  }
}

}  // namespace millrace
