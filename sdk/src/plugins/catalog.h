#pragma once

#include <millrace/plugin.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"

namespace millrace {

/// The units of a plugin, which stays loaded for good. Throws with the reason if it cannot be used.
std::span<const detail::UnitEntry> loadPlugin(const fs::path& path);

/// Unit classes by name: those of the user's plugins, and then the built-in ones.
class Catalog {
 public:
  void addPlugin(const fs::path& path);

  /// Null if there is none. It loads only the built-in library that has the unit, so that no other is packaged.
  const detail::UnitEntry* find(const std::string& name) const;
  /// Loads every built-in library that is installed.
  std::vector<const detail::UnitEntry*> all() const;

 private:
  std::map<std::string, std::pair<const detail::UnitEntry*, fs::path>> own_;
};

}  // namespace millrace
