#include "client/render_json.h"

#include <cmath>

#include "base/text.h"
#include "client/render_text.h"
#include "metrics/totals.h"
#include "values/unpacking.h"

namespace millrace {
namespace {

Json textOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

double rounded(double number) { return std::round(number * 1000) / 1000; }

Json describeSettings(const google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  Json object = Json::object();
  for (const pb::Setting& setting : settings) object[setting.key()] = setting.value();
  return object;
}

Json describeLoad(const pb::Load& load) {
  return {{"rate", rounded(load.rate())}, {"busy", rounded(load.busy())}, {"blocked", rounded(load.blocked())}};
}

Json describeValue(const Value& value) {
  switch (value.type()) {
    case ValueType::Null:
      return nullptr;
    case ValueType::Bool:
      return value.asBool();
    case ValueType::Int:
      return value.asInt();
    case ValueType::Double:
      return value.asDouble();
    case ValueType::String:
      return value.asString();
    case ValueType::Bytes:
      return toHex(value.asBytes());
    case ValueType::Timestamp:
      return value.toString();
    case ValueType::List:
      return arrayOf(value.asList(), describeValue);
    case ValueType::Map:
      break;
  }
  Json object = Json::object();
  for (const auto& [key, each] : value.asMap()) object[key] = describeValue(each);
  return object;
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
  const std::optional<std::int64_t> lag = watermarkLagMillis(counters);
  Json metrics = Json::object();
  for (const pb::Metric& metric : counters.own()) metrics[metric.name()] = describeMetric(metric);
  return {{"name", unit.name()},
          {"tasks", unit.tasks()},
          {"kind", unit.is_input() ? "input" : "output"},
          {"rate", rounded(unit.load().rate())},
          {"executed", counters.executed()},
          {"emitted", counters.emitted()},
          {"acked", counters.acked()},
          {"failed", counters.failed()},
          {"timed_out", counters.timed_out()},
          {"pending", counters.pending()},
          {"late", counters.late()},
          {"watermark", counters.has_watermark() ? Json(watermarkOf(counters)) : Json()},
          {"watermark_lag_ms", lag ? Json(*lag) : Json()},
          {"busy", rounded(loadOf(unit).busy())},
          {"blocked", rounded(loadOf(unit).blocked())},
          {"state_bytes", unit.state_bytes()},
          {"state_keys", unit.state_keys()},
          {"errors", unit.errors()},
          {"hot_keys", arrayOf(unit.hot_keys(),
                               [](const pb::FrequentKey& key) {
                                 return Json{{"key", key.text()}, {"share", rounded(key.share())}};
                               })},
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

void addDetails(const pb::TopologyView& view, Json& json) {
  const pb::Details& details = view.details();
  json["config"] = describeSettings(details.config());
  json["edges"] = arrayOf(details.edges(), [](const pb::EdgeView& edge) {
    return Json{{"from", edge.from()}, {"to", edge.to()}, {"stream", edge.stream()}, {"grouping", edge.grouping()}};
  });
  json["failures"] = arrayOf(details.failures(), [](const pb::PastFailure& failure) {
    return Json{{"attempt", failure.attempt()}, {"unit", textOrNull(failure.unit())}, {"message", failure.message()}};
  });
  json["checkpoints"] = arrayOf(details.checkpoints(), [](const pb::CheckpointView& checkpoint) {
    Json described = describeCheckpoint(checkpoint);
    described["unix_ms"] = checkpoint.unix_ms();
    return described;
  });
  json["history_unix_ms"] = arrayOf(details.history(), &pb::Moment::unix_ms);
  for (int index = 0; index < view.units_size(); ++index) {
    Json& unit = json["units"][static_cast<std::size_t>(index)];
    unit["config"] = describeSettings(view.units(index).config());
    unit["task_loads"] = arrayOf(view.units(index).task_loads(), describeLoad);
    for (const auto& [name, part] :
         {std::pair("rate", &pb::Load::rate), {"busy", &pb::Load::busy}, {"blocked", &pb::Load::blocked}}) {
      unit["history"][name] = arrayOf(details.history(), [&, get = part](const pb::Moment& moment) {
        return rounded((moment.loads(index).*get)());
      });
    }
  }
}

Json describeChange(const pb::Change& change) {
  if (change.id().empty()) return nullptr;
  return {{"id", change.id()},
          {"description", change.description()},
          {"done", change.stage() == pb::Change::DONE},
          {"error", textOrNull(change.error())}};
}

}  // namespace

Json describeMasters(const pb::Reply& reply) {
  Json masters = Json::array();
  for (const std::string& address : reply.masters())
    masters.push_back({{"address", address}, {"leads", masters.empty()}});
  return masters;
}

Json describeSlave(const pb::SlaveView& slave) {
  return {{"id", slave.id()},
          {"host", slave.host()},
          {"pid", slave.pid()},
          {"tasks", slave.tasks()},
          {"capacity", slave.capacity()},
          {"labels", arrayOf(slave.labels())},
          {"draining", slave.draining()}};
}

Json describeLine(bool isError, std::string_view unit, std::string_view line) {
  return {{"unit", textOrNull(std::string(unit))}, {"stream", isError ? "stderr" : "stdout"}, {"text", line}};
}

Json describeTapped(const pb::TappedTuple& tuple) {
  std::vector<detail::ValueView> values;
  detail::unpackAll(tuple.values(), values);
  Json fields = Json::object();
  for (int field = 0; field < tuple.fields_size(); ++field)
    fields[tuple.fields(field)] = describeValue(detail::toValue(values.at(static_cast<std::size_t>(field))));
  return {{"task", tuple.task()}, {"stream", tuple.stream()}, {"tuple", fields}};
}

Json describeTopology(const pb::TopologyView& view) {
  Json json{{"name", view.name()},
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
            {"bottleneck", textOrNull(view.bottleneck())},
            {"diagnosis", arrayOf(view.diagnosis())},
            {"change", describeChange(view.change())},
            {"has_savepoint", view.has_savepoint()},
            {"units", arrayOf(view.units(), describeUnit)},
            {"workers", arrayOf(view.workers(), describeWorker)}};
  if (view.has_details()) addDetails(view, json);
  return json;
}

}  // namespace millrace
