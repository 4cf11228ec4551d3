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

/// Nothing before the first retry, then 50 ms, doubling up to 5 s.
Duration backoff(std::uint32_t failures) {
  return failures <= 1 ? 0s : std::min<Duration>(50ms * (1 << std::min(failures - 2, 10U)), 5s);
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

Verdict divert(const pb::Failure& failure, std::uint64_t published, pb::RetryRecord& retries) {
  auto& known = *retries.mutable_poison();
  if (known.size() >= limits::kPoisonTuples) {
    // One that a checkpoint has passed can be forgotten: at worst it is found again.
    if (known[0].since() == published) {
      return {false, {}, fmt::format("more than {} tuples failed between two checkpoints", limits::kPoisonTuples)};
    }
    known.erase(known.begin());
  }
  pb::Poison& poison = *known.Add();
  poison.set_unit(failure.unit());
  poison.set_tuple_digest(failure.tuple_digest());
  poison.set_error(printable(failure.message().substr(0, std::min<std::size_t>(failure.message().find('\n'), 500))));
  poison.set_since(published);
  retries.set_poison_found(retries.poison_found() + 1);
  return {true, {}, "that tuple now goes to the dead-letter stream"};
}

/// A unit that fails on another tuple each time is not suffering from poison.
bool failsEverywhere(const pb::RetryRecord& retries, std::int64_t mostFailures, std::int64_t tries) {
  return std::ranges::count_if(retries.suspects(), [&](const pb::Suspect& suspect) {
           return suspect.failures() < tries;
         }) > 4 * mostFailures;
}

}  // namespace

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

  if (isFault) {
    const std::uint32_t atPlace = countAtPlace(failure, published, retries);
    const bool canDivert = !failure.tuple_digest().empty() && layout.hasDeadLetters(failure.unit());
    if (atPlace >= tries) {
      return canDivert ? divert(failure, published, retries)
                       : Verdict{false, {}, fmt::format("it failed there {}", counted(atPlace, "time"))};
    }
    if (canDivert && !failsEverywhere(retries, mostFailures, tries)) return {true, backoff(atPlace), {}};
  }

  retries.set_failures(retries.failures() + 1);
  if (retries.failures() > mostFailures) {
    return {false,
            {},
            fmt::format("it was restarted {} without reaching a checkpoint", counted(retries.failures() - 1, "time"))};
  }
  Verdict verdict{true, backoff(retries.failures()), {}};
  if (failure.kind() == pb::Failure::UNEXPLAINED && mayHaveRun) retries.set_unexplained(retries.unexplained() + 1);
  if (failure.kind() == pb::Failure::UNEXPLAINED && retries.unexplained() >= 2 &&
      plan.guarantee() == pb::EXACTLY_ONCE) {
    retries.set_careful_until(published + kCarefulCheckpoints);
    verdict.remark = "for a moment it runs one tuple at a time, to see whether a tuple is the cause";
  }
  return verdict;
}

}  // namespace millrace
