#pragma once

#include <millrace/topology_builder.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace millrace::yaml {

/// A window, a join or a deduplication by its options. It chooses its own groupings.
class Recipe {
 public:
  virtual ~Recipe() = default;
  virtual void declare(OptionDeclarer& options) = 0;
  /// `sources` are the streams into it, in the file's order.
  virtual UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                              const std::vector<JoinSide>& sources) const = 0;
};

struct RecipeType {
  std::string_view name;
  std::string_view help;
  /// One with two takes `keys` and `time` from each stream.
  std::size_t sources;
  std::unique_ptr<Recipe> (*make)();
};

std::span<const RecipeType> recipeTypes();

}  // namespace millrace::yaml
