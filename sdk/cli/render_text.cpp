#include <fmt/chrono.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "cli/render.h"

namespace millrace::cli {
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

}  // namespace

std::string slavesAsText(const pb::Reply& reply) {
  Rows rows{{"ID", "HOST", "PID", "TASKS", "CAPACITY"}};
  for (const pb::SlaveView& slave : reply.slaves()) {
    rows.push_back(
        {slave.id(), slave.host(), to_string(slave.pid()), to_string(slave.tasks()), to_string(slave.capacity())});
  }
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

std::string statusAsText(const pb::TopologyView& view) {
  std::string text;
  const auto addFact = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("{:11}{}\n", label, printableLines(value));
  };
  addFact("name", view.name());
  addFact("state", view.state() + (view.draining() ? " (draining)" : ""));
  addFact("run", view.run_id());
  addFact("submitted", submitted(view));
  addFact("guarantee",
          view.guarantee() + (view.guarantee_limit().empty() ? "" : ", because " + view.guarantee_limit()));
  addFact("restarts", to_string(view.restarts()));
  if (view.gaps() > 0) addFact("gaps", to_string(view.gaps()));
  if (view.poison_tuples() > 0)
    addFact("poison", counted(view.poison_tuples(), "distinct tuple") + " among the dead letters");
  if (const pb::CheckpointView& checkpoint = view.checkpoint(); checkpoint.id() > 0) {
    addFact("checkpoint", fmt::format("{}: {} bytes in {} ms, pausing a task for at most {:.1f} ms", checkpoint.id(),
                                      checkpoint.bytes(), checkpoint.millis(),
                                      static_cast<double>(checkpoint.pause_micros()) / 1000));
  }
  addFact("waiting", view.waiting_for());
  if (!view.stalled_tasks().empty()) addFact("slow", join(view.stalled_tasks()) + ": in one callback for over 5 s");
  for (const pb::Notice& notice : view.notices()) addFact("notice", notice.text());
  addFact("reason", view.error());

  Rows units{{"UNIT", "TASKS", "EXECUTED", "EMITTED"}};
  for (const pb::UnitView& unit : view.units()) {
    units.push_back({unit.name(), to_string(unit.tasks()), to_string(unit.executed()), to_string(unit.emitted())});
  }
  text += '\n' + table(std::move(units));
  if (view.workers().empty()) return text;
  Rows workers{{"SLAVE", "PID", "TASKS"}};
  for (const pb::WorkerView& worker : view.workers())
    workers.push_back({worker.slave(), to_string(worker.pid()), join(worker.tasks(), " ")});
  return text + '\n' + table(std::move(workers));
}

}  // namespace millrace::cli
