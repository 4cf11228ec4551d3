#include "web/handlers.h"

#include <boost/algorithm/string/split.hpp>

#include "base/fail.h"
#include "cache/public_cache.h"
#include "calls/call_broker.h"
#include "client/log_lines.h"
#include "client/master_services.h"
#include "client/package.h"
#include "client/render_json.h"
#include "client/transfer.h"
#include "control/view.h"
#include "storage/seal.h"
#include "storage/state_directory.h"

namespace millrace::web {
namespace {

constexpr const char* kBytes = "application/octet-stream";

HttpResponse json(const Json& value) { return {200, dump(value, -1)}; }

HttpResponse topologyAfter(const Exchange& exchange, pb::Request request) {
  return json(describeTopology(exchange.ask(std::move(request)).topologies().at(0)));
}

std::string fetch(const Exchange& exchange, const std::string& object) {
  std::string bytes;
  download(exchange.ask, object, [&](std::string_view part) { bytes += part; });
  return bytes;
}

pb::Request changeRequest(const Exchange& exchange) {
  pb::Request request;
  pb::ChangeRequest& change = *request.mutable_change();
  change.set_topology(exchange.part("topology"));
  change.set_id(randomHex(kRunIdDigits));
  change.set_slaves(
      static_cast<std::uint32_t>(std::min<std::uint64_t>(exchange.number("slaves").value_or(0), INT32_MAX)));
  std::vector<std::string> dropped;
  if (const std::string text = exchange.text("drop-state"); !text.empty())
    boost::split(dropped, text, [](char c) { return c == ','; });
  change.mutable_dropped()->Assign(dropped.begin(), dropped.end());
  return request;
}

}  // namespace

HttpResponse checkHealth(const Exchange& exchange) {
  listSlaves(exchange);
  return {200, "ok\n", "text/plain"};
}

HttpResponse listSlaves(const Exchange& exchange) {
  pb::Request request;
  request.set_list_slaves(true);
  return json(arrayOf(exchange.ask(request).slaves(), describeSlave));
}

HttpResponse drainSlave(const Exchange& exchange) {
  pb::Request request;
  request.mutable_drain()->set_slave(exchange.part("slave"));
  request.mutable_drain()->set_undo(exchange.flag("undo"));
  return json(arrayOf(exchange.ask(request).slaves(), describeSlave));
}

HttpResponse listTopologies(const Exchange& exchange) {
  pb::Request request;
  request.set_list_topologies(true);
  return json(arrayOf(exchange.ask(request).topologies(), describeTopology));
}

HttpResponse showTopology(const Exchange& exchange) {
  pb::Request request;
  *(exchange.flag("details") ? request.mutable_inspect() : request.mutable_status()) = exchange.part("topology");
  return topologyAfter(exchange, request);
}

HttpResponse showLogs(const Exchange& exchange) {
  pb::Request request;
  pb::WatchRequest& watch = *request.mutable_watch();
  watch.set_topology(exchange.part("topology"));
  watch.set_want_output(true);
  watch.set_next_entry(exchange.number("from").value_or(0));
  const pb::Reply reply = exchange.ask(request);
  Json lines = Json::array();
  LogLines log(LogLines::byLine(exchange.text("unit"), [&](bool isError, std::string_view unit, std::string_view line) {
    lines.push_back(describeLine(isError, unit, line));
  }));
  for (const pb::OutputEntry& entry : reply.output()) log.add(entry);
  log.finish();
  const std::uint64_t next = reply.output().empty() ? watch.next_entry() : reply.output().rbegin()->number() + 1;
  return json({{"lines", std::move(lines)}, {"next", next}, {"more", next < reply.output_end()}});
}

HttpResponse showLate(const Exchange& exchange) {
  pb::Request request;
  request.set_status(exchange.part("topology"));
  const pb::TopologyView view = exchange.ask(request).topologies().at(0);
  const std::vector<std::string> objects = lateObjectsOf(view);
  const std::uint64_t page = exchange.number("page").value_or(0);
  if (page >= objects.size()) return {204};
  return {200, fetch(exchange, view.late_folder() + "/" + objects[page]), "application/x-ndjson"};
}

HttpResponse tapUnit(const Exchange& exchange) {
  pb::Request request;
  request.mutable_tap()->set_topology(exchange.part("topology"));
  request.mutable_tap()->set_unit(exchange.part("unit"));
  if (const auto after = exchange.number("after")) request.mutable_tap()->set_after(*after);
  const pb::Reply reply = exchange.ask(request);
  return json({{"tuples", arrayOf(reply.tapped(), describeTapped)}, {"last", reply.last_tapped()}});
}

HttpResponse pauseOrResume(const Exchange& exchange) {
  pb::Request request;
  request.mutable_pause()->set_topology(exchange.part("topology"));
  request.mutable_pause()->set_pause(exchange.request.path.back() == "pause");
  return topologyAfter(exchange, request);
}

HttpResponse killOrStop(const Exchange& exchange) {
  pb::Request request;
  request.mutable_kill()->set_topology(exchange.part("topology"));
  request.mutable_kill()->set_force(exchange.flag("force"));
  request.mutable_kill()->set_savepoint(exchange.request.path.back() == "stop");
  return topologyAfter(exchange, request);
}

HttpResponse changeTasks(const Exchange& exchange) {
  pb::Request request = changeRequest(exchange);
  if (exchange.request.path.back() == "rebalance") return topologyAfter(exchange, request);
  constexpr const char* kForm = R"(the body must be an object of numbers of tasks by unit, such as {"count": 5})";
  const auto refuseNesting = [&](int depth, nlohmann::json::parse_event_t /*event*/, nlohmann::json& /*value*/) {
    return depth <= 1 ? true : throw Error(kForm);
  };
  const nlohmann::json tasks = nlohmann::json::parse(exchange.request.body, refuseNesting, false);
  if (!tasks.is_object() || tasks.empty()) throw Error(kForm);
  for (const auto& [unit, count] : tasks.items()) {
    if (!count.is_number_unsigned() || count > INT32_MAX) throw Error(kForm);
    pb::ChangeRequest::Tasks& wanted = *request.mutable_change()->add_tasks();
    wanted.set_unit(unit);
    wanted.set_count(count);
  }
  return topologyAfter(exchange, request);
}

HttpResponse submitOrUpgrade(const Exchange& exchange) {
  pb::PreparedSubmission prepared;
  if (!prepared.ParseFromString(exchange.request.body) || prepared.format_version() != kPackageFormat)
    fail(
        "the body must be the file that a topology writes with --save-request; make it with 'millrace submit FILE "
        "--save-request OUT'");
  pb::ResumeRequest& resume = *prepared.mutable_request();
  pb::Submission& submission = *resume.mutable_submission();
  submission.set_run_id(randomHex(kRunIdDigits));
  submission.set_submitted_unix_ms(unixMillis());
  std::vector<std::string> names;
  for (const pb::PackageFile& file : submission.package().files()) names.push_back(packageObject(file.sha256()));
  for (const std::string& piece : piecesOf(resume.savepoint()))
    names.push_back(checkpointFolder(submission.run_id()) + "/" + piece);
  if (std::ssize(names) != prepared.objects_size()) fail("the submission is damaged: it lacks some of its files");
  for (int index = 0; index < prepared.objects_size(); ++index) {
    upload(exchange.ask, names[static_cast<std::size_t>(index)],
           [&](std::uint64_t offset) { return prepared.objects(index).substr(offset, kPartBytes); });
  }
  const bool isUpgrade = exchange.request.path.size() > 2;
  pb::Request request = isUpgrade ? changeRequest(exchange) : pb::Request();
  if (resume.has_savepoint() && !isUpgrade) {
    *request.mutable_resume() = resume;
  } else {
    *(isUpgrade ? request.mutable_change()->mutable_upgrade() : request.mutable_submit()) = submission;
  }
  return topologyAfter(exchange, request);
}

HttpResponse showSavepoint(const Exchange& exchange) {
  pb::Request request;
  request.set_get_savepoint(exchange.part("topology"));
  const pb::SavedRun saved = exchange.ask(request).savepoint();
  const std::string wanted = exchange.text("file");
  if (wanted == "state") return {200, seal(saved), kBytes};
  Json files{"state"};
  for (const std::string& piece : piecesOf(saved)) {
    files.push_back((StateDirectory::piecesIn({}) / piece).string());
    if (files.back() == wanted) return {200, fetch(exchange, checkpointFolder(saved.owner()) + "/" + piece), kBytes};
  }
  if (!wanted.empty()) fail("there is no file '{}' in the savepoint", wanted);
  return json(files);
}

HttpResponse useCache(const Exchange& exchange) {
  pb::Request request;
  pb::CacheRequest& cache = *request.mutable_cache();
  cache.set_key(exchange.part("key"));
  cache.set_write(exchange.request.method != "GET");
  if (exchange.request.method == "PUT") cache.set_value(exchange.request.body);
  if (exchange.request.query.contains("if")) cache.set_expected(exchange.text("if"));
  cache.set_compare(cache.has_expected() || exchange.flag("if-absent"));
  checkCacheRequest(cache);
  const pb::CacheResult result = exchange.ask(request).cache();
  if (cache.write())
    return result.written() ? json(Json::object()) : refusal(409, "the key does not have the expected value");
  if (!result.has_value()) fail("there is no key '{}' in the public cache", cache.key());
  return {200, result.value(), kBytes};
}

HttpResponse callFunction(const Exchange& exchange) {
  pb::Request request;
  pb::Call& call = *request.mutable_call();
  call.set_id(randomHex(kCallIdDigits));
  call.set_function(exchange.part("function"));
  call.set_arguments(exchange.request.body);
  call.set_timeout_millis(exchange.number("timeout-ms").value_or(30000));
  if (call.timeout_millis() < 1 || call.timeout_millis() > 60000) fail("'timeout-ms' must be from 1 to 60000");
  return {200, exchange.ask(request).data(), kBytes};
}

}  // namespace millrace::web
