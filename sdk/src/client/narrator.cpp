#include "client/narrator.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/render_text.h"

namespace millrace {

std::string describeEnd(const pb::TopologyView& view) {
  if (view.state() == "finished") {
    std::string text = view.name() + " finished";
    if (view.restarts() > 0) text += " after " + counted(view.restarts(), "restart");
    if (view.gaps() > 0) text += fmt::format(", with {} in which tuples may be missing", counted(view.gaps(), "gap"));
    if (view.poison_tuples() > 0)
      text += fmt::format(", with {} among the dead letters", counted(view.poison_tuples(), "poison tuple"));
    if (view.late_tuples() > 0) text += ", with " + counted(view.late_tuples(), "late tuple");
    return text;
  }
  return fmt::format("{} {}: {}", view.name(), view.state() == "killed" ? "was killed" : "failed", view.error());
}

void Narrator::update(const pb::TopologyView& view) {
  for (const pb::Notice& notice : view.notices()) {
    if (notice.number() > lastNotice_) console_.tell(notice.text());
    lastNotice_ = std::max(lastNotice_, notice.number());
  }
  if (std::exchange(waitingFor_, view.waiting_for()) != view.waiting_for() && !waitingFor_.empty()) {
    console_.tell(fmt::format("{} is waiting: {}", view.name(), waitingFor_));
  }
  if (!view.is_over() && Clock::now() - lastProgress_ >= 900ms) showProgress(view);
}

void Narrator::showProgress(const pb::TopologyView& view) {
  std::uint64_t emitted = 0;
  std::string units;
  for (const pb::UnitView& unit : view.units()) {
    emitted += unit.counters().emitted();
    units +=
        fmt::format(" | {} {}", unit.name(),
                    abbreviate(static_cast<double>(std::max(unit.counters().emitted(), unit.counters().executed()))));
  }
  const Time now = Clock::now();
  const double rate = static_cast<double>(emitted - std::min(emitted, lastEmitted_)) / toSeconds(now - lastProgress_);
  lastEmitted_ = emitted;
  lastProgress_ = now;
  console_.showProgress(fmt::format("{} {:.0f} s, {} tuples/s{}", view.draining() ? "draining" : view.state(),
                                    toSeconds(now - began_), abbreviate(rate), units));
}

void Narrator::noteInterrupt(int count) {
  interrupted_ = true;
  console_.tell(count == 1 ? "stopping in good order; press Ctrl-C again to stop at once" : "stopping at once");
}

int Narrator::conclude(const pb::TopologyView& view) {
  update(view);
  if (showsStatus_) console_.printError(statusAsText(view));
  if (const std::string late = describeLate(view); !late.empty()) console_.tell(late);
  if (view.state() == "finished" && !console_.hasFailed()) {
    console_.tell(fmt::format("{} ({:.2f} s)", describeEnd(view), toSeconds(Clock::now() - began_)));
    return exit_status::kSuccess;
  }
  console_.tell(describeEnd(view));
  if (console_.hasFailed())
    console_.tell("standard output could not be written, so some of what the tasks printed is lost");
  return interrupted_ && view.state() == "killed" ? exit_status::kInterrupted : exit_status::kFailure;
}

}  // namespace millrace
