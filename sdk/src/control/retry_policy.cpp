#include "control/retry_policy.h"

#include <fmt/core.h>
#include <millrace/limits.h>

#include <algorithm>

#include "base/text.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {
namespace {

/// After this many checkpoints without it, a fault counts as a new one.
constexpr std::uint64_t kCheckpointsToForget = 10;
constexpr std::uint64_t kCarefulCheckpoints = 3;
constexpr std::uint32_t kRelapsesToBan = 3;
constexpr const char* kDiverted = "that tuple now goes to the dead-letter stream";

/// Nothing before the first retry, then 50 ms, doubling up to 5 s.
Duration backoff(std::uint32_t failures) {
  return failures <= 1 ? 0s : std::min<Duration>(50ms * (1 << std::min(failures - 2, 10U)), 5s);
}

/// 0.2 s, then four times as long each time, so that three retries outlast a brief outage of what the unit depends on.
Duration faultBackoff(std::uint32_t failures) {
  return std::min<Duration>(50ms * (1 << 2 * std::min(failures, 5U)), 30s);
}

/// Returns how often the failure has now happened at its place.
std::uint32_t countAtPlace(const pb::Failure& failure, std::uint64_t published, pb::RetryRecord& retries) {
  auto& suspects = *retries.mutable_suspects();
  const auto isOld = [&](const pb::Suspect& suspect) {
    return suspect.last_checkpoint() + kCheckpointsToForget <= published;
  };
  suspects.erase(std::remove_if(suspects.begin(), suspects.end(), isOld), suspects.end());
  const auto known = std::ranges::find_if(suspects, [&](const pb::Suspect& suspect) {
    return suspect.unit() == failure.unit() && suspect.tuple_digest() == failure.tuple_digest();
  });
  pb::Suspect& suspect = known != suspects.end() ? *known : *suspects.Add();
  suspect.set_unit(failure.unit());
  suspect.set_tuple_digest(failure.tuple_digest());
  suspect.set_last_checkpoint(published);
  suspect.set_failures(suspect.failures() + 1);
  return suspect.failures();
}

pb::Poison* findPoison(pb::RetryRecord& retries, const std::string& unit, const std::string& digest) {
  for (pb::Poison& poison : *retries.mutable_poison()) {
    if (poison.tuple_digest() == digest && poison.unit() == unit) return &poison;
  }
  return nullptr;
}

Verdict divert(const pb::Failure& failure, pb::RetryRecord& retries) {
  retries.set_has_diverted(true);
  if (pb::Poison* earlier = findPoison(retries, failure.unit(), failure.tuple_digest())) {
    earlier->set_passed(false);
    earlier->set_relapses(earlier->relapses() + 1);
    earlier->set_for_good(earlier->relapses() >= kRelapsesToBan);
    return {
        true, {}, earlier->for_good() ? "that tuple and all equal ones now go to the dead-letter stream" : kDiverted};
  }
  auto& known = *retries.mutable_poison();
  if (known.size() >= limits::kPoisonTuples) {
    // At worst, one that is forgotten is found again.
    const auto spare =
        std::ranges::find_if(known, [](const pb::Poison& poison) { return poison.passed() || poison.for_good(); });
    if (spare == known.end()) {
      return {
          false,
          {},
          fmt::format("more than {} tuples failed between two checkpoints; send bad records that are this common to a "
                      "stream of the unit's own",
                      limits::kPoisonTuples)};
    }
    known.erase(spare);
  }
  pb::Poison& poison = *known.Add();
  poison.set_unit(failure.unit());
  poison.set_tuple_digest(failure.tuple_digest());
  poison.set_error(printable(failure.message().substr(0, std::min<std::size_t>(failure.message().find('\n'), 500))));
  return {true, {}, kDiverted};
}

/// A unit that fails on another tuple each time is not suffering from poison.
bool failsEverywhere(const pb::RetryRecord& retries, std::int64_t mostFailures, std::int64_t tries) {
  return std::ranges::count_if(retries.suspects(), [&](const pb::Suspect& suspect) {
           return suspect.failures() < tries;
         }) > 4 * mostFailures;
}

}  // namespace

void notePassedPoison(const pb::Checkpoint& checkpoint, pb::RetryRecord& retries) {
  for (const pb::TaskSnapshot& task : checkpoint.tasks()) {
    for (const std::string& digest : task.passed_poison()) {
      if (pb::Poison* poison = findPoison(retries, task.unit(), digest)) poison->set_passed(true);
    }
  }
}

Verdict judgeFailure(const Layout& layout, const pb::Failure& failure, pb::RunRecord& run) {
  const pb::Plan& plan = layout.plan();
  const bool isSetup = failure.kind() == pb::Failure::SETUP;
  const bool isFault = isSetup || failure.kind() == pb::Failure::FAULT;
  const bool mayHaveRun = run.phase() == pb::RunRecord::RUNNING;
  // What has never worked needs the user.
  if (failure.kind() == pb::Failure::FATAL || (isSetup && !run.ever_started())) return {};
  if (plan.guarantee() == pb::NONE && mayHaveRun && !run.checkpoint().all_ended()) {
    return {false, {}, "it cannot recover: " + plan.guarantee_limit()};
  }

  // An outage of the storage is waited out, however long.
  if (failure.is_storage_outage()) return {true, {}, {}};

  const Config config = configOf(plan, {});
  const std::int64_t mostFailures = settings::kMaxRestarts.in(config);
  const std::int64_t tries = settings::kRetries.in(config) + 1;
  const std::uint64_t published = run.checkpoint().id();
  pb::RetryRecord& retries = *run.mutable_retries();
  if (retries.last_checkpoint() != published) {
    retries.set_last_checkpoint(published);
    retries.clear_failures();
    retries.clear_unexplained();
  }

  retries.set_has_diverted(false);
  Duration delay{};
  if (isFault) {
    const std::uint32_t atPlace = countAtPlace(failure, published, retries);
    const bool canDivert = !failure.tuple_digest().empty() && layout.hasDeadLetters(failure.unit());
    if (canDivert && (atPlace >= tries || findPoison(retries, failure.unit(), failure.tuple_digest()) != nullptr))
      return divert(failure, retries);
    if (atPlace >= tries) return {false, {}, fmt::format("it failed there {}", counted(atPlace, "time"))};
    if (canDivert && failsEverywhere(retries, mostFailures, tries)) {
      return {
          false,
          {},
          "it fails on another tuple each time. A poison tuple is known by its values, so a replay must give the same"};
    }
    // A unit that gets through other tuples is not waiting for an outage to end.
    if (canDivert) return {true, failure.after_successes() ? 0s : faultBackoff(atPlace), {}};
    delay = faultBackoff(atPlace);
  }

  retries.set_failures(retries.failures() + 1);
  if (retries.failures() > mostFailures) {
    return {false,
            {},
            fmt::format("it was restarted {} without reaching a checkpoint", counted(retries.failures() - 1, "time"))};
  }
  Verdict verdict{true, std::max(delay, backoff(retries.failures())), {}};
  if (failure.kind() == pb::Failure::UNEXPLAINED && mayHaveRun) retries.set_unexplained(retries.unexplained() + 1);
  if (failure.kind() == pb::Failure::UNEXPLAINED && retries.unexplained() >= 2 &&
      plan.guarantee() == pb::EXACTLY_ONCE) {
    retries.set_careful_until(published + kCarefulCheckpoints);
    verdict.remark = "for a moment it runs one tuple at a time, to see whether a tuple is the cause";
  }
  return verdict;
}

}  // namespace millrace
