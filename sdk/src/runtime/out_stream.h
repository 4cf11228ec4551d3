#pragma once

#include <millrace/stream.h>

#include <memory>
#include <string>
#include <vector>

#include "topology/layout.h"

namespace millrace {

class Task;
struct Tally;

std::shared_ptr<const StreamInfo> describeStream(const pb::UnitPlan& unit, const pb::StreamPlan& stream);

/// One stream of one task, with its edges.
class OutStream final : public Stream {
 public:
  explicit OutStream(std::shared_ptr<const StreamInfo> info) : info_(std::move(info)) {}

  void addEdge(const Layout& layout, EdgeId id, std::vector<detail::BatchCursor*> targets, std::uint32_t firstTurn);
  void addFusedEdge(Task& consumer) { fused_.push_back(&consumer); }

  /// For a crash test: adds each tuple to `tally`, and shuffles by content, so that a replay goes where the first went.
  void makeRepeatable(Tally& tally) { tally_ = &tally; }

  /// Tuples can be emitted only between these two. `when` completes "cannot emit ...".
  void open();
  void close(const char* when);

  const std::string& name() const { return info_->stream; }
  std::uint64_t emitted() const { return emitted_.get(); }

 private:
  struct Edge {
    std::vector<detail::BatchCursor*> targets;
    /// Empty unless the key's hash is needed.
    std::vector<std::uint32_t> keys;
    detail::Route route;
  };

  void sendAny(std::span<const detail::ValueView> values) override;
  [[noreturn]] void refuse(const std::string& problem) const;

  std::shared_ptr<const StreamInfo> info_;
  std::vector<Edge> edges_;
  std::vector<Task*> fused_;
  const char* closedWhen_ = "before start";
  std::string keyBytes_;
  Tally* tally_ = nullptr;
};

}  // namespace millrace
