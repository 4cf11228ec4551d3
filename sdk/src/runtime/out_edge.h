#pragma once

#include <millrace/detail/route.h>
#include <millrace/grouping.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "acks/tracker.h"
#include "runtime/chain_commons.h"

namespace millrace {

/// One edge that is not fused, as one sending task sees it: its grouping, and the batches to its targets.
class OutEdge {
 public:
  OutEdge(ChainCommons& chain, EdgeId id, TaskId sender);

  /// On the task's thread, since it runs the user's code.
  void prepareCustomGrouping();

  /// The route, if `Stream` can take it by itself.
  std::optional<detail::Route> inlineRoute() const;

  /// For a direct or a custom grouping, before `send`. The first returns whether the task is one of this edge's.
  bool chooseTask(int task);
  void askCustomGrouping(const Tuple& tuple);
  bool isCustom() const { return grouping_ == pb::CUSTOM; }

  /// Makes the next turn of a shuffle a matter of `number` alone.
  void fixTurn(std::uint32_t number);

  /// `tracker` is null unless the tuple is tracked, and `receivers` unless their ids are wanted.
  void send(std::span<const detail::ValueView> values, std::size_t size, Tracker* tracker, std::vector<int>* receivers);

 private:
  std::uint32_t lessLoadedOfTwo(std::uint32_t hash);
  void write(std::uint32_t target, std::span<const detail::ValueView> values, std::size_t size, std::uint32_t hash,
             Tracker* tracker);

  const Environment& environment_;
  const pb::EdgePlan& plan_;
  const TaskId sender_;
  const pb::Grouping grouping_;
  std::vector<detail::BatchCursor*> targets_;
  std::vector<int> targetIds_;
  /// Empty unless the key's hash is needed.
  std::vector<std::uint32_t> keys_;
  detail::Route route_;

  std::unique_ptr<CustomGrouping> custom_;
  std::vector<int> chosen_;
  /// By target, for a partial-key grouping.
  std::vector<std::uint64_t> sent_;

  std::string keyBytes_;
  std::vector<detail::ValueView> withAnchors_;
};

}  // namespace millrace
