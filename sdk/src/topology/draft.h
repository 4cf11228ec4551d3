#pragma once

#include <fmt/core.h>
#include <millrace/topology_builder.h>

#include <optional>
#include <string>
#include <vector>

#include "proto/plan.pb.h"
#include "topology/declarations.h"

namespace millrace {

/// A builder's graph with its names resolved, and everything that is wrong with it.
class Draft {
 public:
  /// A worker only compares its graph with the plan, from which it takes options and numbers of tasks. The test of one
  /// unit passes over `toOutput`.
  enum class Purpose { Submit, Compare, TestOneUnit };

  struct Unit {
    const UnitDefinition::Data* definition = nullptr;
    Config options;
    std::vector<FieldsDeclarer::Declaration> streams;
    std::vector<Declarations::Wire> wires;
    /// Its pointers are dead.
    StateDeclarer state;
    bool hasKeyedState = false;
    bool isTransactional = false;
    int tasks = 0;
    /// Null once it has been called.
    FieldsDeclarer::FromSources fromSources;
    /// A mistake already reported may hide this unit's streams, or its edges, so their absence is no news.
    bool failedToDeclare = false;
    bool hasMistake = false;
  };
  struct Edge {
    std::size_t from;
    std::size_t stream;
    std::size_t to;
    Grouping grouping;
    std::vector<std::uint32_t> keys;
  };

  Draft(const TopologyBuilder& builder, Purpose purpose, const pb::Plan& submitted = {});

  const std::vector<std::string>& problems() const { return problems_; }
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<Edge>& edges() const { return edges_; }
  /// Indexes of the units, each after those that feed it.
  const std::vector<std::size_t>& order() const { return order_; }

 private:
  /// An edge as the user gave it. `addOutputTo` gives no grouping.
  struct Link {
    std::size_t from;
    std::size_t to;
    std::string stream;
    std::optional<Grouping> grouping;
    std::vector<std::string> keys;
  };

  template <class... Arguments>
  void complain(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    problems_.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  const std::string& nameOf(std::size_t unit) const { return units_[unit].definition->name; }

  void addUnit(const UnitDefinition::Data& definition, Purpose purpose, const pb::Plan& submitted);
  void checkStreams(const Unit& unit);
  void checkState(const Unit& unit);
  std::optional<std::size_t> findUnit(std::size_t asker, const std::string& name);
  std::optional<std::size_t> findClass(std::size_t asker, const std::type_info& unitClass);
  void offerDeadLetters(std::size_t unit);
  void addLinks(std::size_t unit, std::vector<Link>& links);
  void declareFromSources(const std::vector<Link>& links);
  std::vector<EdgeInfo> sourcesOf(std::size_t unit, const std::vector<Link>& links);
  const FieldsDeclarer::Declaration* findStream(const Link& link);
  std::vector<std::uint32_t> findKeys(const Link& link, const FieldsDeclarer::Declaration& stream);
  void addEdge(const Link& link);
  void checkConnections();
  void sort();

  std::vector<std::string> problems_;
  std::vector<Unit> units_;
  std::vector<Edge> edges_;
  std::vector<std::size_t> order_;
};

}  // namespace millrace
