#include "plugins/catalog.h"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <array>
#include <boost/core/demangle.hpp>

#include "base/fail.h"
#include "base/process.h"
#include "base/text.h"

namespace millrace {
namespace {

using detail::UnitEntry;

/// The library of each built-in unit, by the first word of its name.
constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kLibraries{{{"file", "files"},
                                                                                    {"line", "files"},
                                                                                    {"kafka", "kafka"},
                                                                                    {"postgres", "postgres"},
                                                                                    {"sqlite", "sqlite"},
                                                                                    {"tcp", "sockets"},
                                                                                    {"zmq", "sockets"},
                                                                                    {"request", "rpc"},
                                                                                    {"reply", "rpc"},
                                                                                    {"shell", "multilang"},
                                                                                    {"select", "records"},
                                                                                    {"print", "records"}}};

fs::path builtInLibrary(std::string_view name) {
  return thisLibrary().parent_path() / fmt::format("libmillrace_{}.so." MILLRACE_SOVERSION, name);
}

void checkAbi(const fs::path& path) {
  if (!fs::is_regular_file(path)) fail("there is no plugin '{}'; has it been built?", path.string());
  const std::string contents = readFile(path);
  if (!contents.starts_with(ELFMAG)) fail("the plugin '{}' is not a shared object", path.string());
  // The loader would crash on one that is cut short. Its section headers come last.
  Elf64_Ehdr header{};
  contents.copy(reinterpret_cast<char*>(&header), sizeof header);
  if (contents.size() <
      std::max<std::size_t>(sizeof header, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize))
    fail("the plugin '{}' is cut short; build or copy it again", path.string());
  const std::size_t mark = contents.find(MILLRACE_ABI_MARK);
  if (mark == std::string::npos) fail("'{}' is no plugin: it has no MILLRACE_UNIT", path.string());
  const std::string_view abi = &contents[mark + std::string_view(MILLRACE_ABI_MARK).size()];
  if (abi == MILLRACE_ABI) return;
  fail("the plugin '{}' was built for another ABI: for {}, and this is {}. Build it again against this installation",
       path.string(), printable(abi.substr(0, 200)), MILLRACE_ABI);
}

std::string describeLoadError() {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  std::string error = ::dlerror();
  const std::size_t at = error.find(kUndefined);
  if (at == std::string::npos) return error;
  return fmt::format("it needs the symbol '{}', which nothing defines; link it to the library that does",
                     boost::core::demangle(&error[at + kUndefined.size()]));
}

}  // namespace

std::span<const UnitEntry> loadPlugin(const fs::path& path) {
  checkAbi(path);
  void* const library = ::dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const list = library != nullptr ? ::dlsym(library, "millraceUnits") : nullptr;
  if (list == nullptr) fail("cannot load the plugin '{}': {}", path.string(), describeLoadError());
  const UnitEntry* first = nullptr;
  const UnitEntry* end = nullptr;
  reinterpret_cast<void (*)(const UnitEntry**, const UnitEntry**)>(list)(&first, &end);
  return {first, end};
}

void Catalog::addPlugin(const fs::path& path) {
  for (const UnitEntry& unit : loadPlugin(path)) {
    const auto [found, isNew] = own_.try_emplace(unit.name, &unit, path);
    if (!isNew)
      fail("the unit '{}' is in '{}', and again in '{}'", unit.name, found->second.second.string(), path.string());
  }
}

const UnitEntry* Catalog::find(const std::string& name) const {
  if (const auto found = own_.find(name); found != own_.end()) return found->second.first;
  for (const auto& [word, library] : kLibraries) {
    if (name.substr(0, name.find('-')) != word || !fs::exists(builtInLibrary(library))) continue;
    for (const UnitEntry& unit : loadPlugin(builtInLibrary(library))) {
      if (unit.name == name) return &unit;
    }
  }
  return nullptr;
}

std::vector<const UnitEntry*> Catalog::all() const {
  std::map<std::string, const UnitEntry*> byName;
  for (const auto& [name, unit] : own_) byName.emplace(name, unit.first);
  for (const auto& [word, library] : kLibraries) {
    if (!fs::exists(builtInLibrary(library))) continue;
    for (const UnitEntry& unit : loadPlugin(builtInLibrary(library))) byName.emplace(unit.name, &unit);
  }
  std::vector<const UnitEntry*> units(byName.size());
  std::ranges::transform(byName, units.begin(), [](const auto& entry) { return entry.second; });
  return units;
}

}  // namespace millrace
