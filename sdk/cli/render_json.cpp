#include "cli/render_json.h"

#include <nlohmann/json.hpp>

#include "client/render_text.h"
#include "metrics/totals.h"

namespace millrace::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string dump(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

template <class Items, class Convert = std::identity>
Json arrayOf(const Items& items, Convert convert = {}) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(std::invoke(convert, item));
  return array;
}

Json textOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json describeSlave(const pb::SlaveView& slave) {
  return {{"id", slave.id()},       {"host", slave.host()},         {"pid", slave.pid()},
          {"tasks", slave.tasks()}, {"capacity", slave.capacity()}, {"labels", arrayOf(slave.labels())}};
}

Json describeWorker(const pb::WorkerView& worker) {
  return {{"pid", worker.pid()}, {"slave", worker.slave()}, {"tasks", arrayOf(worker.tasks())}};
}

Json describeMetric(const pb::Metric& metric) {
  if (metric.kind() == pb::Metric::COUNTER) return {{"kind", "counter"}, {"value", metric.count()}};
  if (metric.kind() == pb::Metric::GAUGE)
    return {{"kind", "gauge"}, {"value", metric.sum()}, {"min", metric.min()}, {"max", metric.max()}};
  return {{"kind", "histogram"},
          {"count", metric.count()},
          {"mean", meanOf(metric)},
          {"min", metric.min()},
          {"p50", quantileOf(metric, 0.5)},
          {"p90", quantileOf(metric, 0.9)},
          {"p99", quantileOf(metric, 0.99)},
          {"max", metric.max()}};
}

Json describeUnit(const pb::UnitView& unit) {
  const pb::UnitCounters& counters = unit.counters();
  Json metrics = Json::object();
  for (const pb::Metric& metric : counters.own()) metrics[metric.name()] = describeMetric(metric);
  return {{"name", unit.name()},
          {"tasks", unit.tasks()},
          {"executed", counters.executed()},
          {"emitted", counters.emitted()},
          {"acked", counters.acked()},
          {"failed", counters.failed()},
          {"timed_out", counters.timed_out()},
          {"pending", counters.pending()},
          {"late", counters.late()},
          {"watermark", counters.has_watermark() ? Json(watermarkOf(counters)) : Json()},
          {"busy", shareOfTime(counters, counters.busy_micros())},
          {"blocked", shareOfTime(counters, counters.blocked_micros())},
          {"latency_ms", counters.latency().count() == 0 ? Json() : describeMetric(counters.latency())},
          {"troubles", arrayOf(counters.troubles())},
          {"metrics", metrics}};
}

Json describeCheckpoint(const pb::CheckpointView& checkpoint) {
  if (checkpoint.id() == 0) return nullptr;
  return {{"id", checkpoint.id()},
          {"bytes", checkpoint.bytes()},
          {"millis", checkpoint.millis()},
          {"pause_micros", checkpoint.pause_micros()}};
}

Json describeTopology(const pb::TopologyView& view) {
  return {{"name", view.name()},
          {"run", view.run_id()},
          {"state", view.state()},
          {"draining", view.draining()},
          {"restarts", view.restarts()},
          {"guarantee", view.guarantee()},
          {"guarantee_limit", textOrNull(view.guarantee_limit())},
          {"gaps", view.gaps()},
          {"poison_tuples", view.poison_tuples()},
          {"late_tuples", view.late_tuples()},
          {"kept_late_tuples", view.kept_late_tuples()},
          {"partly_late_tuples", view.partly_late_tuples()},
          {"checkpoint", describeCheckpoint(view.checkpoint())},
          {"submitted_unix_ms", view.submitted_unix_ms()},
          {"waiting_for", textOrNull(view.waiting_for())},
          {"error", textOrNull(view.error())},
          {"notices", arrayOf(view.notices(), &pb::Notice::text)},
          {"slow_tasks", arrayOf(view.stalled_tasks())},
          {"units", arrayOf(view.units(), describeUnit)},
          {"workers", arrayOf(view.workers(), describeWorker)}};
}

}  // namespace

std::string slavesAsJson(const pb::Reply& reply) { return dump(arrayOf(reply.slaves(), describeSlave)); }
std::string topologiesAsJson(const pb::Reply& reply) { return dump(arrayOf(reply.topologies(), describeTopology)); }
std::string statusAsJson(const pb::TopologyView& view) { return dump(describeTopology(view)); }

}  // namespace millrace::cli
