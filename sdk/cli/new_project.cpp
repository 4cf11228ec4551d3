#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <iostream>

#include "base/fail.h"
#include "base/process.h"
#include "cli/commands.h"
#include "client/narrator.h"

namespace millrace::cli {
namespace {

constexpr std::pair<std::string_view, std::string_view> kFiles[] = {
#include "starter.inc"
};

/// As CMake reads it between quotes.
std::string escapedForCMake(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '"' || c == '\\' || c == '$' ? std::string{'\\', c} : std::string{c};
  return escaped;
}

}  // namespace

int newProject(const Arguments& arguments) {
  const fs::path directory = (fs::path(arguments.words.front()) / "").parent_path();
  const std::string name =
      (fs::absolute(directory.empty() ? "." : directory) / "").lexically_normal().parent_path().filename();
  const auto isAllowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  if (directory.empty() || name.empty() || name.size() > 64 || name.front() == '-' ||
      !std::ranges::all_of(name, isAllowed))
    fail("a project's name has up to 64 letters, digits, '_' and '-', unlike '{}'", arguments.words.front());
  if (fs::exists(directory) && (!fs::is_directory(directory) || !fs::is_empty(directory)))
    fail("'{}' is there already; choose another name", directory.string());
  makeDirectories(directory);
  for (const auto& [file, pattern] : kFiles) {
    std::string text = boost::replace_all_copy(std::string(pattern), "@NAME@", name);
    boost::replace_all(text, "@PREFIX@", escapedForCMake(thisExecutable().parent_path().parent_path().string()));
    createFile(directory / file, text);
  }
  std::cout << fmt::format(
      "Wrote the project {}. In '{}', go on with:\n  cmake -B build && cmake --build build\n  millrace run "
      "topology.yaml\n",
      name, directory.string());
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
