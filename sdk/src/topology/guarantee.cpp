#include "topology/guarantee.h"

#include <algorithm>
#include <functional>

#include "base/fail.h"
#include "base/text.h"
#include "topology/layout.h"
#include "topology/planner.h"
#include "topology/settings.h"

namespace millrace {
namespace {

using UnitTest = std::function<bool(const pb::UnitPlan&)>;

/// The quoted names of the units that pass, or an empty string.
std::string namesWhere(const pb::Plan& plan, const UnitTest& test) {
  std::vector<std::string> names;
  for (const pb::UnitPlan& unit : plan.units()) {
    if (test(unit)) names.push_back(fmt::format("'{}'", unit.name()));
  }
  return join(names);
}

/// What the units say about their own shortfalls, or an empty string.
std::string findCaveats(const pb::Plan& plan) {
  std::vector<std::string> caveats;
  for (const pb::UnitPlan& unit : plan.units()) {
    if (!unit.caveat().empty() && (!unit.is_input() || unit.can_replay()))
      caveats.push_back(fmt::format("unit '{}' {}", unit.name(), unit.caveat()));
  }
  return join(caveats, ", and ");
}

/// What stands between the plan and exactly-once, or an empty string.
std::string findLimit(const pb::Plan& plan) {
  std::vector<std::string> limits;
  const std::string forgetful =
      namesWhere(plan, [](const auto& unit) { return unit.is_input() && !unit.can_replay() && unit.caveat().empty(); });
  for (const pb::UnitPlan& unit : plan.units()) {
    if (unit.is_input() && !unit.can_replay() && !unit.caveat().empty()) {
      limits.push_back(fmt::format("input '{}' {} (to carry on after a failure, choose --guarantee at-most-once)",
                                   unit.name(), unit.caveat()));
    }
    if (!unit.is_input() && !unit.declares_state() && !unit.caveat().empty())
      limits.push_back(fmt::format("output '{}' {}", unit.name(), unit.caveat()));
  }
  const std::string undeclared = namesWhere(
      plan, [](const auto& unit) { return !unit.is_input() && !unit.declares_state() && unit.caveat().empty(); });
  if (!forgetful.empty()) {
    limits.push_back(
        fmt::format("input {} cannot replay (in declareState, add state.position(\"name\", member_))", forgetful));
  }
  if (!undeclared.empty()) {
    limits.push_back(
        fmt::format("output {} declares no state (override declareState, with state.member(\"name\", member_) for "
                    "each member)",
                    undeclared));
  }
  return join(limits, ", and ");
}

}  // namespace

std::vector<std::string> decideGuarantee(pb::Plan& plan, std::optional<Guarantee> chosen) {
  const std::string limit = findLimit(plan);
  const auto isEndless = [](const pb::UnitPlan& unit) {
    return unit.is_input() && !(unit.can_replay() && unit.is_bounded());
  };
  plan.set_guarantee_limit(limit);
  const bool isReliable = std::ranges::none_of(plan.units(), [&](const pb::UnitPlan& unit) {
    return unit.is_input() && !(unit.is_reliable() && settings::kAckers.in(configOf(plan, unit)) > 0);
  });
  if (chosen == Guarantee::Rerun || chosen == Guarantee::AtMostOnce ||
      (chosen == Guarantee::AtLeastOnce && isReliable)) {
    plan.set_guarantee(static_cast<pb::Guarantee>(*chosen));
    plan.set_guarantee_limit("that guarantee was chosen");
  } else if (limit.empty()) {
    plan.set_guarantee(pb::EXACTLY_ONCE);
    plan.set_guarantee_limit(findCaveats(plan));
  } else if (isReliable) {
    plan.set_guarantee(pb::AT_LEAST_ONCE);
  } else {
    plan.set_guarantee(std::ranges::none_of(plan.units(), isEndless) ? pb::RERUN : pb::NONE);
  }

  std::vector<std::string> problems;
  const auto refuse = [&](const std::string& wish) {
    problems.push_back(
        fmt::format("{}, but it has the guarantee '{}': {}", wish, nameOf(plan.guarantee()), plan.guarantee_limit()));
  };
  if (chosen == Guarantee::ExactlyOnce && plan.guarantee() == pb::EXACTLY_ONCE && !plan.guarantee_limit().empty())
    problems.push_back("it asks for exactly-once, but " + plan.guarantee_limit());
  if (plan.guarantee() == pb::EXACTLY_ONCE) return problems;
  if (chosen == Guarantee::ExactlyOnce) refuse("it asks for exactly-once");
  if (chosen == Guarantee::AtLeastOnce && !isReliable)
    refuse("it asks for at-least-once, which needs state.reliable() in every input and ackers on");
  if (const std::string units = namesWhere(plan, hasDeadLetters); !units.empty()) {
    refuse(fmt::format("the dead-letter stream of {} needs exactly-once", units));
  }
  if (!plan.state_dir().empty() && !storesState(plan)) refuse("--state-dir needs checkpoints to resume from");
  return problems;
}

bool rewindsInputs(const pb::Plan& plan) {
  return storesState(plan) && std::ranges::any_of(plan.units(), &pb::UnitPlan::can_replay);
}

bool defersAcks(const pb::Plan& plan) {
  return plan.guarantee() != pb::RERUN && std::ranges::any_of(plan.units(), [&](const pb::UnitPlan& unit) {
           return !unit.is_input() && (unit.is_transactional() || (storesState(plan) && !unit.states().empty()));
         });
}

std::string nameOf(pb::Guarantee guarantee) {
  std::string name = pb::Guarantee_Name(guarantee);
  for (char& c : name) c = c == '_' ? '-' : static_cast<char>(c - 'A' + 'a');
  return name;
}

Guarantee parseGuarantee(const std::string& name) {
  std::vector<std::string> names;
  for (int number = pb::NONE + 1; number <= pb::Guarantee_MAX; ++number) {
    if (names.emplace_back(nameOf(static_cast<pb::Guarantee>(number))) == name) return static_cast<Guarantee>(number);
  }
  fail("there is no guarantee '{}'; choose one of {}{}", name, join(names), suggestion(name, names));
}

std::string explainGuarantee(const pb::Plan& plan) {
  std::string headline = fmt::format("guarantee: {}", nameOf(plan.guarantee()));
  if (plan.guarantee() == pb::EXACTLY_ONCE) {
    const std::string replaying = namesWhere(plan, &pb::UnitPlan::is_reliable);
    if (!replaying.empty())
      headline += fmt::format(", except that a message which input {} replays from fail takes effect again", replaying);
    if (!plan.guarantee_limit().empty())
      headline += (replaying.empty() ? ", except that " : ", and ") + plan.guarantee_limit();
    return headline;
  }
  if (plan.guarantee() == pb::AT_LEAST_ONCE) {
    const std::string forgetful =
        namesWhere(plan, [](const auto& unit) { return !unit.is_input() && !unit.declares_state(); });
    return fmt::format("{} (after a failure what was not acked comes again{}), because {}", headline,
                       forgetful.empty() ? "" : fmt::format(", and {} starts empty", forgetful),
                       plan.guarantee_limit());
  }
  const std::string unfit = namesWhere(plan, [](const auto& unit) { return unit.is_input() && !unit.is_bounded(); });
  if (plan.guarantee() == pb::RERUN && !unfit.empty()) {
    return fmt::format(
        "{} (after a failure it runs again from the start); nothing is committed until input {} ends, and what it "
        "cannot "
        "read again is lost",
        headline, unfit);
  }
  if (plan.guarantee() != pb::AT_MOST_ONCE) {
    return fmt::format("{} (after a failure it {}), because {}", headline,
                       plan.guarantee() == pb::RERUN ? "runs again from the start" : "does not recover",
                       plan.guarantee_limit());
  }
  const std::string replaying = namesWhere(plan, &pb::UnitPlan::can_replay);
  return fmt::format(
      "{} (after a failure it carries on, with a gap){}", headline,
      replaying.empty()
          ? ""
          : fmt::format("; input {} goes back to its last checkpoint, and repeats what followed", replaying));
}

}  // namespace millrace
