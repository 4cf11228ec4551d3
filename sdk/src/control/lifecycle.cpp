#include "control/lifecycle.h"

#include <fmt/core.h>
#include <millrace/limits.h>

#include <algorithm>

namespace millrace {
namespace {

using Record = pb::RunRecord;
using Report = pb::WorkerReport;

constexpr Duration kCommitInterval = 1s;
constexpr int kKeptNotices = 32;

}  // namespace

Lifecycle::Lifecycle(std::shared_ptr<const Layout> layout, Record record, std::optional<pb::Discoveries> discoveries)
    : layout_(std::move(layout)),
      record_(std::move(record)),
      discoveries_(std::move(discoveries)),
      reports_(static_cast<std::size_t>(record_.placement().workers_size())) {}

Record& Lifecycle::edit() {
  changes_.record = changes_.directives = true;
  return record_;
}

void Lifecycle::place(pb::Placement placement) {
  reports_.assign(static_cast<std::size_t>(placement.workers_size()), {});
  Record& record = edit();
  record.set_phase(Record::STARTING);
  record.set_attempt(record.attempt() + 1);
  *record.mutable_placement() = std::move(placement);
}

bool Lifecycle::allReached(Report::Stage stage) const {
  return std::ranges::all_of(reports_, [&](const Report& report) { return report.stage() >= stage; });
}

void Lifecycle::onReport(std::uint32_t worker, const Report& report, Time now) {
  if (record_.phase() != Record::STARTING && record_.phase() != Record::RUNNING) return;
  reports_.at(worker) = report;
  if (report.has_failure()) return stopWorkers(Record::FAILED, report.failure().message());
  if (report.cut_short() && !record_.cut_short()) edit().set_cut_short(true);
  if (record_.phase() == Record::STARTING && allReached(Report::READY)) beginRunning();
  tick(now);
}

void Lifecycle::beginRunning() {
  if (!discoveries_) {
    pb::Discoveries found;
    for (const Report& report : reports_) found.mutable_units()->MergeFrom(report.discoveries());
    if (found.ByteSizeLong() > limits::kDiscoveryBytes) {
      return stopWorkers(Record::FAILED, fmt::format("the inputs' discover returned {} bytes; the limit is {} MiB",
                                                     found.ByteSizeLong(), limits::kDiscoveryBytes >> 20));
    }
    discoveries_ = std::move(found);
    changes_.discoveries = true;
  }
  edit().set_phase(Record::RUNNING);
  for (const Report& report : reports_) *record_.add_peers() = report.endpoint();
}

void Lifecycle::tick(Time now) {
  if (record_.phase() != Record::RUNNING || !allReached(Report::RUNNING)) return;
  if (!record_.all_ended()) return advanceCheckpoints(now);
  const auto hasCommitted = [&](const Report& report) { return report.committed() >= record_.published(); };
  if (allReached(Report::CLOSED)) {
    if (!record_.cut_short()) return stopWorkers(Record::FINISHED, {});
    stopWorkers(Record::KILLED, "the input was not finished; what had been read was processed and flushed");
  } else if (!concluding_ && std::ranges::all_of(reports_, hasCommitted)) {
    concluding_ = changes_.directives = true;
  }
}

void Lifecycle::advanceCheckpoints(Time now) {
  const std::uint64_t next = record_.published() + 1;
  if (std::ranges::all_of(reports_, [&](const Report& report) { return report.checkpoint().id() == next; })) {
    edit().set_published(next);
    record_.set_all_ended(
        std::ranges::all_of(reports_, [](const Report& report) { return report.checkpoint().all_ended(); }));
    checkpointUnderWay_ = false;
    nextCheckpoint_.reset();
    if (record_.all_ended()) return;
  }
  if (!nextCheckpoint_) nextCheckpoint_ = now + kCommitInterval;
  if (!checkpointUnderWay_ && (now >= *nextCheckpoint_ || allReached(Report::ENDED))) {
    checkpointUnderWay_ = changes_.directives = true;
  }
}

std::optional<Time> Lifecycle::nextDeadline() const {
  return record_.phase() == Record::RUNNING && !checkpointUnderWay_ ? nextCheckpoint_ : std::nullopt;
}

void Lifecycle::onGone(std::uint32_t worker, const std::string& reason) {
  if (record_.phase() == Record::WAITING || isOver() || isGone(worker)) return;
  if (record_.phase() != Record::STOPPING) stopWorkers(Record::FAILED, reason);
  edit().add_gone(worker);
  if (record_.gone_size() == record_.placement().workers_size()) record_.set_phase(Record::OVER);
}

bool Lifecycle::isGone(std::uint32_t worker) const { return std::ranges::count(record_.gone(), worker) > 0; }

void Lifecycle::kill(bool force) {
  if (isOver()) return;
  if (force) edit().set_forced(true);
  if (record_.phase() == Record::WAITING) {
    stopWorkers(Record::KILLED, "it was waiting, so the input was not finished");
    record_.set_phase(Record::OVER);
  } else if (!force) {
    edit().set_draining(true);
  } else if (record_.phase() != Record::STOPPING) {
    stopWorkers(Record::KILLED, "it was stopped at once, so the input was not finished and nothing was flushed");
  }
}

void Lifecycle::stopWorkers(Record::Outcome outcome, std::string error) {
  const std::vector<pb::UnitCounters> totals = counters();
  Record& record = edit();
  record.mutable_counters()->Assign(totals.begin(), totals.end());
  record.set_phase(Record::STOPPING);
  record.set_outcome(outcome);
  record.set_error(std::move(error));
}

void Lifecycle::addNotice(std::string text) {
  auto& notices = *edit().mutable_notices();
  const std::uint64_t number = notices.empty() ? 1 : notices.rbegin()->number() + 1;
  if (notices.size() == kKeptNotices) notices.erase(notices.begin());
  pb::Notice& notice = *notices.Add();
  notice.set_number(number);
  notice.set_text(std::move(text));
}

pb::Directive Lifecycle::directiveFor(std::uint32_t worker) const {
  pb::Directive directive;
  if (record_.phase() != Record::RUNNING) return directive;
  if (reports_[worker].stage() < Report::RUNNING && discoveries_) {
    *directive.mutable_start()->mutable_peers() = record_.peers();
    *directive.mutable_start()->mutable_discoveries() = discoveries_->units();
  }
  directive.set_drain(record_.draining());
  directive.set_published(record_.published());
  directive.set_trigger(record_.published() + (checkpointUnderWay_ ? 1 : 0));
  directive.set_conclude(concluding_);
  directive.set_complete(concluding_ && !record_.cut_short());
  return directive;
}

std::vector<pb::UnitCounters> Lifecycle::counters() const {
  std::vector<pb::UnitCounters> totals(layout_->unitCount());
  const auto add = [&](const auto& counters) {
    for (const pb::UnitCounters& part : counters) {
      pb::UnitCounters& total = totals.at(part.unit());
      total.set_emitted(total.emitted() + part.emitted());
      total.set_executed(total.executed() + part.executed());
    }
  };
  if (record_.phase() == Record::STARTING || record_.phase() == Record::RUNNING) {
    for (const Report& report : reports_) add(report.counters());
  } else {
    add(record_.counters());
  }
  for (UnitId unit = 0; unit < totals.size(); ++unit) totals[unit].set_unit(unit);
  return totals;
}

}  // namespace millrace
