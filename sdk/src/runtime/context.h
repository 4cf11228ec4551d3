#pragma once

#include <millrace/task_context.h>

#include <ostream>

#include "metrics/task_metrics.h"
#include "runtime/chain_commons.h"
#include "state/late_keeper.h"

namespace millrace {

class Context final : public TaskContext {
 public:
  Context(ChainCommons& chain, TaskId id, TaskMetrics& metrics, LateKeeper& late, bool isDebug, bool isRestored);

  const std::string& topologyName() const override { return layout_.plan().name(); }
  const std::string& unitName() const override { return plan().name(); }
  const std::string& taskName() const override { return name_; }
  int taskId() const override { return publicId(id_); }
  int taskIndex() const override { return static_cast<int>(layout_.indexOf(id_)); }
  int taskCount() const override { return static_cast<int>(plan().tasks()); }

  std::vector<std::string> unitNames() const override;
  std::vector<int> taskIdsOf(std::string_view unit) const override;
  const std::string& unitOfTask(int taskId) const override;
  std::vector<EdgeInfo> consumers() const override { return describe(layout_.edgesFrom(layout_.unitOf(id_))); }
  std::vector<EdgeInfo> sources() const override { return describe(layout_.edgesInto(layout_.unitOf(id_))); }

  const std::string& runId() const override { return setup().briefing.lineage(); }
  std::uint32_t attempt() const override { return setup().id.attempt(); }
  bool isRestored() const override { return isRestored_; }
  const std::string& discovered() const override { return chain_.environment.discoveries[layout_.unitOf(id_)]; }
  std::string resourcePath(std::string_view name) const override;
  std::vector<std::string> resourceNames() const override;
  Config topologyConfig() const override;
  std::chrono::nanoseconds tickPeriod() const override {
    return std::chrono::nanoseconds(std::min(plan().tick_nanos(), static_cast<std::uint64_t>(kLongestWait.count())));
  }
  std::vector<FieldsDeclarer::Declaration> streams() const override;

  Timestamp now() const override;
  Timestamp watermark() const override { return detail::timeAt(metrics_.watermark.load(std::memory_order_relaxed)); }
  std::unique_ptr<SplitClock> openSplit() override;
  bool noteLate(const std::function<std::string()>& describe) override;
  bool sleepFor(std::chrono::nanoseconds duration) override;
  void idleFor(std::chrono::nanoseconds duration) override { idleFor(duration, -1); }
  void idleFor(std::chrono::nanoseconds duration, int descriptor) override;

  void setTrouble(const std::string& trouble) override;
  const std::optional<ClusterAccess>& cluster() const override { return setup().cluster; }

  std::ostream& output() override { return output_; }
  const Logger& logger() const override { return logger_; }

  Counter& counter(std::string_view name) override { return metrics_.own<Counter>(name); }
  Gauge& gauge(std::string_view name) override { return metrics_.own<Gauge>(name); }
  Histogram& histogram(std::string_view name) override { return metrics_.own<Histogram>(name); }

  std::optional<std::string> getPublicCache(std::string_view key) override;
  void setPublicCache(std::string_view key, std::optional<std::string_view> value) override;
  bool compareAndSetPublicCache(std::string_view key, std::optional<std::string_view> expected,
                                std::optional<std::string_view> value) override;

 private:
  const EngineSetup& setup() const { return chain_.environment.setup; }
  const pb::UnitPlan& plan() const { return layout_.unit(layout_.unitOf(id_)); }
  std::vector<EdgeInfo> describe(const std::vector<EdgeId>& edges) const;
  Time after(Duration duration) const;

  ChainCommons& chain_;
  const Layout& layout_;
  const TaskId id_;
  const bool isRestored_;
  const std::string name_;
  TaskMetrics& metrics_;
  LateKeeper& late_;
  Logger logger_;
  std::ostream output_;
};

}  // namespace millrace
