#include "client/render_text.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <vector>

#include "base/clock.h"
#include "base/text.h"
#include "metrics/totals.h"
#include "time/watermark_merger.h"

namespace millrace {
namespace {

using Rows = std::vector<std::vector<std::string>>;
using std::to_string;

std::string table(Rows rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (auto& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) row[column].resize(widths[column], ' ');
    text += join(row, "  ") + '\n';
  }
  return text;
}

std::string submitted(const pb::TopologyView& view) {
  return fmt::format("{:%F %T}", fmt::localtime(view.submitted_unix_ms() / 1000));
}

std::string describeSpan(std::int64_t millis) {
  const double seconds = static_cast<double>(millis) / 1000;
  if (std::abs(seconds) < 120) return fmt::format("{:.1f} s", seconds);
  return std::abs(seconds) < 7200     ? fmt::format("{:.0f} min", seconds / 60)
         : std::abs(seconds) < 172800 ? fmt::format("{:.0f} h", seconds / 3600)
                                      : fmt::format("{:.0f} d", seconds / 86400);
}

std::string distribution(const pb::Metric& histogram) {
  return fmt::format("count {}, mean {:.4g}, min {:.4g}, p50 {:.3g}, p99 {:.3g}, max {:.4g}", histogram.count(),
                     meanOf(histogram), histogram.min(), quantileOf(histogram, 0.5), quantileOf(histogram, 0.99),
                     histogram.max());
}

std::string loadTable(const pb::TopologyView& view) {
  Rows rows{
      {"UNIT", "TASKS", "RATE/S", "BUSY", "BLOCKED", "LATENCY MS (P50, P99)", "WATERMARK LAG", "STATE", "ERRORS"}};
  for (const pb::UnitView& unit : view.units()) {
    const pb::Metric& latency = unit.counters().latency();
    const pb::Load load = loadOf(unit);
    const std::optional<std::int64_t> lag = view.is_over() ? std::nullopt : watermarkLagMillis(unit.counters());
    const std::string keys =
        unit.state_keys() > 0 ? fmt::format(", {} keys", abbreviate(static_cast<double>(unit.state_keys()))) : "";
    rows.push_back({unit.name(), to_string(unit.tasks()), unit.has_load() ? abbreviate(load.rate()) : "-",
                    fmt::format("{:.0f}%", 100 * load.busy()), fmt::format("{:.0f}%", 100 * load.blocked()),
                    latency.count() == 0
                        ? "-"
                        : fmt::format("{:.3g}, {:.3g}", quantileOf(latency, 0.5), quantileOf(latency, 0.99)),
                    lag ? describeSpan(*lag) : "-",
                    unit.state_bytes() > 0 ? abbreviate(static_cast<double>(unit.state_bytes())) + "B" + keys : "-",
                    to_string(unit.errors())});
  }
  return '\n' + table(std::move(rows));
}

std::string countTable(const pb::TopologyView& view) {
  Rows rows{{"UNIT", "EXECUTED", "EMITTED", "ACKED", "FAILED"}};
  for (const pb::UnitView& unit : view.units()) {
    const pb::UnitCounters& counters = unit.counters();
    rows.push_back(
        {unit.name(), to_string(counters.executed()), to_string(counters.emitted()),
         to_string(counters.acked()) + (counters.pending() > 0 ? fmt::format(" ({} pending)", counters.pending()) : ""),
         to_string(counters.failed()) +
             (counters.timed_out() > 0 ? fmt::format(" ({} timed out)", counters.timed_out()) : "")});
  }
  return '\n' + table(std::move(rows));
}

std::string metricTable(const pb::TopologyView& view) {
  Rows rows{{"UNIT", "METRIC", "VALUE"}};
  for (const pb::UnitView& unit : view.units()) {
    for (const pb::Metric& metric : unit.counters().own()) {
      std::string value = to_string(metric.count());
      if (metric.kind() == pb::Metric::HISTOGRAM) value = distribution(metric);
      if (metric.kind() == pb::Metric::GAUGE) {
        value = fmt::format("{}", metric.sum()) +
                (metric.count() > 1 ? fmt::format(" (from {} to {} a task)", metric.min(), metric.max()) : "");
      }
      rows.push_back({unit.name(), metric.name(), value});
    }
  }
  return rows.size() == 1 ? "" : '\n' + table(std::move(rows));
}

}  // namespace

std::string slavesAsText(const pb::Reply& reply) {
  Rows rows{{"ID", "HOST", "PID", "TASKS", "CAPACITY", "LABELS"}};
  for (const pb::SlaveView& slave : reply.slaves()) {
    rows.push_back({slave.id(), slave.host(), to_string(slave.pid()),
                    to_string(slave.tasks()) + (slave.draining() ? " (draining)" : ""), to_string(slave.capacity()),
                    join(slave.labels(), ",")});
  }
  return table(std::move(rows));
}

std::string mastersAsText(const pb::Reply& reply) {
  Rows rows{{"ADDRESS", "ROLE"}};
  for (const std::string& address : reply.masters()) rows.push_back({address, rows.size() == 1 ? "leader" : "standby"});
  return table(std::move(rows));
}

std::string topologiesAsText(const pb::Reply& reply) {
  Rows rows{{"NAME", "STATE", "RESTARTS", "WORKERS", "SUBMITTED", "RUN"}};
  for (const pb::TopologyView& view : reply.topologies()) {
    rows.push_back({view.name(), view.state(), to_string(view.restarts()), to_string(view.workers_size()),
                    submitted(view), view.run_id()});
  }
  return table(std::move(rows));
}

std::string watermarkOf(const pb::UnitCounters& counters) {
  if (counters.watermark() == INT64_MIN || counters.watermark() >= kTimeless)
    return counters.watermark() < 0 ? "none" : "end";
  std::string text;
  appendTime(text, counters.watermark());
  return text;
}

std::optional<std::int64_t> watermarkLagMillis(const pb::UnitCounters& counters) {
  if (!counters.has_watermark() || counters.watermark() == INT64_MIN || counters.watermark() >= kTimeless)
    return std::nullopt;
  return unixMillis() - counters.watermark() / 1000;
}

pb::Load loadOf(const pb::UnitView& unit) {
  pb::Load load = unit.load();
  if (unit.has_load()) return load;
  load.set_busy(static_cast<float>(shareOfTime(unit.counters(), unit.counters().busy_micros())));
  load.set_blocked(static_cast<float>(shareOfTime(unit.counters(), unit.counters().blocked_micros())));
  return load;
}

std::string loadsAsText(const pb::TopologyView& view) {
  std::string text = fmt::format("{}: {}, {}", view.name(), view.state(), counted(view.restarts(), "restart"));
  if (const pb::CheckpointView& checkpoint = view.checkpoint(); checkpoint.id() > 0)
    text += fmt::format(", checkpoint {} of {}B in {} ms", checkpoint.id(),
                        abbreviate(static_cast<double>(checkpoint.bytes())), checkpoint.millis());
  for (const std::string& sentence : view.diagnosis()) text += '\n' + printable(sentence);
  return text + loadTable(view);
}

std::string describeLate(const pb::TopologyView& view) {
  std::vector<std::string> parts;
  if (const std::uint64_t read = view.late_tuples() - view.kept_late_tuples(); read > 0)
    parts.push_back(counted(read, "tuple") + " came too late, and went to a 'late' stream");
  if (view.kept_late_tuples() > 0) {
    parts.push_back(fmt::format("{} came too late, kept {}", counted(view.kept_late_tuples(), "tuple"),
                                view.late_folder().starts_with('/')
                                    ? fmt::format("in '{}'", view.late_folder())
                                    : fmt::format("for 'millrace late {}'", view.name())));
  }
  if (view.partly_late_tuples() > 0)
    parts.push_back(counted(view.partly_late_tuples(), "tuple") + " missed a window, but counted in a later one");
  return join(parts, "; ");
}

std::string statusAsText(const pb::TopologyView& view) {
  std::string text;
  const auto addFact = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:11}{}\n", label, printableLines(value));
  };
  addFact("name", view.name());
  addFact("state", view.state() + (view.draining() ? " (draining)" : ""));
  addFact("run", view.run_id());
  if (view.submitted_unix_ms() > 0) addFact("submitted", submitted(view));
  const char* const link = view.guarantee() == "exactly-once" ? ", except that " : ", because ";
  addFact("guarantee", view.guarantee() + (view.guarantee_limit().empty() ? "" : link + view.guarantee_limit()));
  addFact("restarts", to_string(view.restarts()));
  if (view.gaps() > 0) addFact("gaps", to_string(view.gaps()));
  if (view.poison_tuples() > 0) addFact("poison", counted(view.poison_tuples(), "tuple") + " among the dead letters");
  addFact("late", describeLate(view));
  for (const pb::UnitView& unit : view.units()) {
    if (unit.counters().has_watermark() && !view.is_over())
      addFact("watermark", unit.name() + ": " + watermarkOf(unit.counters()));
  }
  if (const pb::CheckpointView& checkpoint = view.checkpoint(); checkpoint.id() > 0) {
    addFact("checkpoint", fmt::format("{}: {} bytes in {} ms, pausing a task for at most {:.1f} ms", checkpoint.id(),
                                      checkpoint.bytes(), checkpoint.millis(),
                                      static_cast<double>(checkpoint.pause_micros()) / 1000));
  }
  for (const std::string& sentence : view.diagnosis()) addFact("diagnosis", sentence);
  if (view.change().stage() != pb::Change::DONE) addFact("change", view.change().description());
  if (view.has_savepoint())
    addFact("savepoint", fmt::format("at the master; 'millrace stop {}' fetches it", view.name()));
  addFact("waiting", view.waiting_for());
  if (!view.stalled_tasks().empty()) addFact("slow", join(view.stalled_tasks()) + ": in one callback for over 5 s");
  for (const pb::UnitView& unit : view.units()) {
    for (const std::string& trouble : unit.counters().troubles()) addFact("trouble", unit.name() + ": " + trouble);
  }
  for (const pb::Notice& notice : view.notices()) addFact("notice", notice.text());
  addFact("reason", view.error());

  text += loadTable(view) + countTable(view) + metricTable(view);
  if (view.workers().empty()) return text;
  Rows workers{{"SLAVE", "PID", "TASKS"}};
  for (const pb::WorkerView& worker : view.workers())
    workers.push_back({worker.slave(), to_string(worker.pid()), join(worker.tasks(), " ")});
  return text + '\n' + table(std::move(workers));
}

}  // namespace millrace
