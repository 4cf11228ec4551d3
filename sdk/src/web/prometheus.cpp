#include <fmt/core.h>

#include <cmath>

#include "client/render_json.h"
#include "client/render_text.h"
#include "metrics/totals.h"
#include "web/handlers.h"

namespace millrace::web {
namespace {

/// Metrics in Prometheus's text format, in which each family's samples must stand together.
class Exposition {
 public:
  /// Its name ends in `_total` if it is a counter.
  void add(const std::string& name, std::string_view help, const std::string& labels, double value) {
    addSample(familyOf(name, help, name.ends_with("_total") ? "counter" : "gauge"), name, labels, value);
  }
  void addSummary(const std::string& name, std::string_view help, const std::string& labels, const pb::Metric& metric,
                  double scale) {
    std::string& family = familyOf(name, help, "summary");
    for (const double share : {0.5, 0.9, 0.99})
      addSample(family, name, fmt::format("{},quantile=\"{}\"", labels, share), quantileOf(metric, share) * scale);
    addSample(family, name + "_sum", labels, metric.sum() * scale);
    addSample(family, name + "_count", labels, static_cast<double>(metric.count()));
  }
  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::string& familyOf(const std::string& name, std::string_view help, std::string_view type) {
    std::string& family = families_[name];
    if (family.empty()) family = fmt::format("# HELP millrace_{0} {1}.\n# TYPE millrace_{0} {2}\n", name, help, type);
    return family;
  }
  static void addSample(std::string& family, const std::string& name, const std::string& labels, double value) {
    family += fmt::format("millrace_{}{} {}\n", name, labels.empty() ? "" : "{" + labels + "}",
                          std::isnan(value)   ? "NaN"
                          : std::isinf(value) ? (value > 0 ? "+Inf" : "-Inf")
                                              : fmt::format("{}", value));
  }

  std::map<std::string, std::string> families_;
};

std::string label(std::string_view name, const std::string& value) {
  std::string text = fmt::format("{}=\"", name);
  // The way through JSON replaces what is not UTF-8.
  for (const char c : Json::parse(dump(value)).get<std::string>())
    text += c == '\n' ? "\\n" : c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text + '"';
}

void addUnit(Exposition& out, const pb::UnitView& unit, const std::string& labels) {
  const pb::UnitCounters& counters = unit.counters();
  const auto add = [&](const std::string& name, std::string_view help, auto value) {
    out.add("unit_" + name, help, labels, static_cast<double>(value));
  };
  add("tasks", "Tasks", unit.tasks());
  add("executed_total", "Tuples executed", counters.executed());
  add("emitted_total", "Tuples emitted", counters.emitted());
  add("acked_total", "Messages or tuples acked", counters.acked());
  add("failed_total", "Messages or tuples failed", counters.failed());
  add("errors_total", "Errors", unit.errors());
  add("late_total", "Tuples that came too late", counters.late());
  add("pending_messages", "Messages without an answer", counters.pending());
  add("busy_ratio", "Share of the last seconds that its tasks worked", unit.load().busy());
  add("blocked_ratio", "Share of the last seconds that its tasks waited for others", unit.load().blocked());
  add("state_bytes", "Size of its state in the last checkpoint", unit.state_bytes());
  add("state_keys", "Keys of its state in the last checkpoint", unit.state_keys());
  if (const auto lag = watermarkLagMillis(counters))
    add("watermark_lag_seconds", "How far its watermark is behind the clock", static_cast<double>(*lag) / 1000);
  if (counters.latency().count() > 0)
    out.addSummary("unit_latency_seconds", "From emit to ack, or in execute", labels, counters.latency(), 0.001);
  for (const pb::Metric& metric : counters.own()) {
    const std::string named = labels + ',' + label("name", metric.name());
    if (metric.kind() == pb::Metric::COUNTER)
      out.add("own_total", "A unit's own counter", named, static_cast<double>(metric.count()));
    if (metric.kind() == pb::Metric::GAUGE)
      out.add("own_value", "A unit's own gauge, summed over its tasks", named, metric.sum());
    if (metric.kind() == pb::Metric::HISTOGRAM)
      out.addSummary("own_distribution", "A unit's own histogram", named, metric, 1);
  }
}

void addTopology(Exposition& out, const pb::TopologyView& view) {
  const std::string labels = label("topology", view.name());
  for (const char* state : {"pending", "running", "paused", "recovering", "finished", "failed", "killed"})
    out.add("topology_state", "1 for the state of a topology's newest run",
            fmt::format("{},state=\"{}\"", labels, state), view.state() == state ? 1 : 0);
  if (view.is_over()) return;
  out.add("topology_restarts_total", "Restarts", labels, view.restarts());
  out.add("topology_checkpoints_total", "Checkpoints published", labels, static_cast<double>(view.checkpoint().id()));
  out.add("topology_checkpoint_bytes", "What the last checkpoint wrote", labels,
          static_cast<double>(view.checkpoint().bytes()));
  out.add("topology_checkpoint_seconds", "How long the last checkpoint took", labels,
          static_cast<double>(view.checkpoint().millis()) / 1000);
  for (const pb::UnitView& unit : view.units()) addUnit(out, unit, labels + ',' + label("unit", unit.name()));
}

}  // namespace

HttpResponse showMetrics(const Exchange& exchange) {
  Exposition out;
  pb::Request request;
  request.set_list_slaves(true);
  const pb::Reply slaves = exchange.ask(request);
  out.add("slaves", "Slaves that have joined", {}, slaves.slaves_size());
  for (const pb::SlaveView& slave : slaves.slaves()) {
    const std::string labels = label("slave", slave.id()) + ',' + label("host", slave.host());
    out.add("slave_tasks", "Tasks that it runs", labels, slave.tasks());
    out.add("slave_capacity_tasks", "The most tasks that it takes", labels, slave.capacity());
  }
  request.set_list_topologies(true);
  const pb::Reply topologies = exchange.ask(request);
  std::map<std::string, const pb::TopologyView*> newest;
  for (const pb::TopologyView& view : topologies.topologies()) newest[view.name()] = &view;
  for (const auto& [name, view] : newest) addTopology(out, *view);
  return {200, out.text(), "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace millrace::web
