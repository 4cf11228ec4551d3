#pragma once

#include <millrace/topology_builder.h>

#include <optional>

#include "plugins/catalog.h"
#include "yaml/document.h"
#include "yaml/recipes.h"

namespace millrace::yaml {

/// A topology in YAML. It must outlive its builder.
class TopologyFile {
 public:
  enum class Purpose {
    Run,
    /// Variables get their values later, unless a file's name depends on them.
    Pack,
    /// Its plugins and resources are beside it in a package, wherever it says that they are.
    RunFromPackage,
  };

  TopologyFile(const fs::path& file, Variables variables, Purpose purpose);

  /// Throws an `Error` with every mistake.
  TopologyBuilder& read();
  /// Nothing was passed over for lack of a variable.
  bool isWhole() const { return document_.isWhole(); }
  const Variables& variables() const { return document_.variables(); }

  /// Where it is among the resources of a package.
  static std::string packedDirectory();

 private:
  struct Feed {
    Item item;
    JoinSide side;
    std::optional<Grouping> grouping;
  };

  void readPlugins(const Item& item);
  void readResource(const Item& item);
  void readStream(const Item& item, const std::vector<std::string>& units);
  void readUnit(const Item& item);
  UnitDefinition* addUnit(const Item& item, const Item& type, const Item& options, int tasks);
  UnitDefinition* addRecipe(const Item& item, const RecipeType& type, const Item& options, int tasks);
  static void subscribe(UnitDefinition::Data& unit, const Feed& feed);
  void readEventTime(const Item& item, UnitDefinition& unit);

  const fs::path file_;
  const Purpose purpose_;
  Document document_;
  Catalog catalog_;
  bool hasAllPlugins_ = true;
  std::optional<TopologyBuilder> builder_;
  /// By the unit that they lead to.
  std::map<std::string, std::vector<Feed>> feeds_;
  bool hasAllStreams_ = true;
};

}  // namespace millrace::yaml
