#include "web/api.h"

#include <millrace/config.h>
#include <millrace/limits.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "base/fail.h"
#include "web/handlers.h"

namespace millrace::web {
namespace {

std::vector<std::string_view> partsOf(std::string_view path) {
  std::vector<std::string_view> parts;
  for (const auto part : path.substr(1) | std::views::split('/')) parts.emplace_back(part.begin(), part.end());
  return parts;
}

}  // namespace

std::span<const Route> routes() {
  using enum Route::Needs;
  constexpr std::string_view kBytes = "application/octet-stream";
  constexpr std::size_t kUpload = limits::kHttpUploadBytes + 2 * limits::kPlanBytes;
  constexpr Route::Parameter kDrop{"drop-state", "string", "units that may start empty, with commas between"};
  constexpr Route::Parameter kSlaves{"slaves", "integer", "how many slaves to spread over"};
  constexpr Route::Parameter kIf{"if", "string", "only if the key has this value now; else 409"};
  constexpr Route::Parameter kIfAbsent{"if-absent", "boolean", "only if it has none; else 409"};
  static const std::vector<Route> kRoutes{
      {"GET", "/healthz", Nothing, checkHealth, "Whether the master answers", "text/plain"},
      {"GET", "/metrics", Reader, showMetrics, "Metrics for Prometheus", "text/plain"},
      {"GET", "/api/openapi.json", Reader, showOpenApi, "This description", "application/json"},
      {"GET", "/api/slaves", Reader, listSlaves, "The slaves", "Slave[]"},
      {"POST",
       "/api/slaves/{slave}/drain",
       Operator,
       drainSlave,
       "Move a slave's work away, and give it no more",
       "Slave[]",
       {{"undo", "boolean", "let it take work again"}}},
      {"GET", "/api/topologies", Reader, listTopologies, "The running topologies, and the last that ended",
       "Topology[]"},
      {"POST",
       "/api/topologies",
       Operator,
       submitOrUpgrade,
       "Submit the file that a topology writes with --save-request",
       "Topology",
       {},
       kBytes,
       kUpload,
       true},
      {"GET",
       "/api/topologies/{topology}",
       Reader,
       showTopology,
       "A topology, by its name or its run's id",
       "Topology",
       {{"details", "boolean", "with edges, tasks, settings, failures and history"}}},
      {"GET",
       "/api/topologies/{topology}/logs",
       Operator,
       showLogs,
       "What its tasks printed",
       "Logs",
       {{"from", "integer", "the 'next' of the last answer"}, {"unit", "string", "only this unit's lines"}}},
      {"GET",
       "/api/topologies/{topology}/late",
       Operator,
       showLate,
       "The late tuples that nothing read, as JSON Lines, some at a time; 204 after the last",
       "application/x-ndjson",
       {{"page", "integer", "from 0"}}},
      {"GET",
       "/api/topologies/{topology}/units/{unit}/tap",
       Operator,
       tapUnit,
       "Open a tap for 3 s, and get what it has caught",
       "Tap",
       {{"after", "integer", "the 'last' of the last answer"}}},
      {"POST", "/api/topologies/{topology}/pause", Operator, pauseOrResume, "Ask its inputs for no more tuples",
       "Topology"},
      {"POST", "/api/topologies/{topology}/resume", Operator, pauseOrResume, "Let it go on", "Topology"},
      {"POST",
       "/api/topologies/{topology}/kill",
       Operator,
       killOrStop,
       "Drain and end it, or discard its savepoint",
       "Topology",
       {{"force", "boolean", "stop at once"}}},
      {"POST", "/api/topologies/{topology}/stop", Operator, killOrStop,
       "Stop it with a savepoint, which the master keeps", "Topology"},
      {"GET",
       "/api/topologies/{topology}/savepoint",
       Operator,
       showSavepoint,
       "The paths of its savepoint's files as a JSON array, or one of those files",
       kBytes,
       {{"file", "string", "one of the paths"}},
       {},
       0,
       true},
      {"POST",
       "/api/topologies/{topology}/rescale",
       Operator,
       changeTasks,
       "Begin to change numbers of tasks; 'change' tells the outcome",
       "Topology",
       {kDrop, kSlaves},
       "Tasks",
       1 << 20},
      {"POST",
       "/api/topologies/{topology}/rebalance",
       Operator,
       changeTasks,
       "Begin to spread it over the slaves there are",
       "Topology",
       {kDrop, kSlaves}},
      {"POST",
       "/api/topologies/{topology}/upgrade",
       Operator,
       submitOrUpgrade,
       "Begin an upgrade to the file that a topology writes with --save-request",
       "Topology",
       {kDrop},
       kBytes,
       kUpload,
       true},
      {"GET", "/api/cache/{key}", Operator, useCache, "A value of the public cache", kBytes},
      {"PUT",
       "/api/cache/{key}",
       Operator,
       useCache,
       "Set one",
       "application/json",
       {kIf, kIfAbsent},
       kBytes,
       limits::kCacheValueBytes},
      {"DELETE", "/api/cache/{key}", Operator, useCache, "Erase one", "application/json", {kIf}},
      {"POST",
       "/api/calls/{function}",
       Operator,
       callFunction,
       "Call a function that a topology serves",
       kBytes,
       {{"timeout-ms", "integer", "up to 60000; by default 30000"}},
       kBytes,
       limits::kCallBytes,
       true},
  };
  return kRoutes;
}

const Route* findRoute(const HttpRequest& request, bool withAnyMethod) {
  const auto fits = [](std::string_view pattern, const std::string& part) {
    return pattern.starts_with('{') ? !part.empty() : pattern == part;
  };
  for (const Route& route : routes()) {
    if ((withAnyMethod || route.method == (request.method == "HEAD" ? "GET" : request.method)) &&
        std::ranges::equal(partsOf(route.path), request.path, fits))
      return &route;
  }
  return nullptr;
}

const std::string& Exchange::part(std::string_view name) const {
  const std::vector<std::string_view> parts = partsOf(route.path);
  return request.path.at(
      static_cast<std::size_t>(std::ranges::find(parts, fmt::format("{{{}}}", name)) - parts.begin()));
}

std::string Exchange::text(const std::string& name) const {
  return request.query.contains(name) ? request.query.at(name) : "";
}

std::optional<std::uint64_t> Exchange::number(const std::string& name) const {
  if (!request.query.contains(name)) return std::nullopt;
  const std::string& digits = request.query.at(name);
  std::int64_t value = -1;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ptr != digits.data() + digits.size() ||
      value < 0)
    fail("'{}' takes a whole number, not '{}'", name, digits);
  return value;
}

bool Exchange::flag(const std::string& name) const {
  Config config;
  config.put(name, text(name).empty() ? "true" : text(name));
  return request.query.contains(name) && config.getBool(name);
}

}  // namespace millrace::web
