#include <millrace/transactional_output.h>

#include <algorithm>
#include <fstream>
#include <random>

#include "base/fail.h"
#include "base/text.h"
#include "control/view.h"
#include "launch/local_run.h"
#include "launch/runners.h"
#include "runtime/task_printing.h"
#include "topology/guarantee.h"
#include "topology/settings.h"

namespace millrace {
namespace {

/// Each input task takes about this many checkpoints.
constexpr std::uint64_t kCheckpoints = 30;
/// An input that forgets its position would never get anywhere.
constexpr std::uint32_t kMostRestores = 40;

struct Outcome {
  /// By unit: what it emitted, printed and wrote.
  std::vector<Tally> effects;
  std::vector<pb::UnitCounters> counters;
  std::uint32_t restores = 0;
};

/// Lines that are printed outside the flow of tuples come once for each attempt.
bool tallyPrinted(std::string_view text) {
  Activity* activity = currentActivity();
  const std::string_view callback = activity != nullptr ? activity->callback : "";
  if (callback == "nextTuple" || callback == "execute" || callback == "end") activity->effects.add(text);
  return true;
}

void tallyFiles(const fs::path& directory, Tally& tally) {
  if (!fs::exists(directory)) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(directory)) {
    const char initial = entry.path().filename().string().front();
    if (!entry.is_regular_file() || initial == '.' || initial == '_') continue;
    std::ifstream file(entry.path(), std::ios::binary);
    for (std::string line; std::getline(file, line);) tally.add(line);
  }
}

/// Crashes at a random moment after each attempt's first checkpoint: before its commit, after it, or further on.
std::function<bool(const pb::RunRecord&)> crashOften() {
  return [random = std::minstd_rand(), attempt = 0U, restored = std::uint64_t{0}](const pb::RunRecord& record) mutable {
    if (std::exchange(attempt, record.attempt()) != record.attempt()) restored = record.checkpoint().id();
    return record.checkpoint().id() > restored && record.restarts() < kMostRestores && random() % 3 != 0;
  };
}

class CrashTest {
 public:
  CrashTest(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options)
      : builder_(builder), options_(options), layout_(plan) {}

  int run() {
    for (const pb::UnitPlan& unit : layout_.plan().units()) {
      if (!unit.is_input() || unit.is_bounded()) continue;
      console_.tell(fmt::format(
          "input '{}' does not declare state.bounded(); the crash test ends only if that input does", unit.name()));
    }
    const Outcome clean = runOnce({});
    if (const auto unit = firstDifference(clean, runOnce({}))) return blameNondeterminism(*unit);
    std::vector<std::uint64_t> quotas;
    quotas.reserve(layout_.unitCount());
    for (UnitId unit = 0; unit < layout_.unitCount(); ++unit) {
      const pb::UnitPlan& plan = layout_.unit(unit);
      quotas.push_back(plan.is_input() ? 1 + clean.counters[unit].emitted() / plan.tasks() / kCheckpoints : 0);
    }
    const Outcome crashed = runOnce(quotas);
    const std::optional<UnitId> culprit = firstDifference(clean, crashed);
    if (!culprit) {
      if (const std::string silent = silentSinks(clean); !silent.empty()) {
        fail(
            "crash test inconclusive: the other units pass, but {} gave nothing to compare. The test sees what a unit "
            "emits, prints to "
            "std::cout from execute or end, or writes through the file output",
            silent);
      }
      console_.tell(fmt::format("crash test passed: after {}, every unit gave what it gives in a clean run",
                                counted(crashed.restores, "forced restore")));
      return exit_status::kSuccess;
    }
    if (const auto unit = firstDifference(clean, runOnce({}))) return blameNondeterminism(*unit);
    fail(
        "crash test failed: the declared state of unit '{}' is incomplete. It got the same tuples as in a clean run, "
        "but after {} it "
        "gave other results ({} tuples and lines, against {}). Look for a member that its declareState leaves out, or "
        "that its "
        "start resets",
        layout_.unit(*culprit).name(), counted(crashed.restores, "forced restore"), crashed.effects[*culprit].count,
        clean.effects[*culprit].count);
  }

 private:
  /// Units come after those that feed them, so the first that differs did so by itself.
  static std::optional<UnitId> firstDifference(const Outcome& first, const Outcome& second) {
    const auto differing = std::ranges::mismatch(first.effects, second.effects).in1;
    return differing == first.effects.end() ? std::nullopt : std::optional<UnitId>(differing - first.effects.begin());
  }

  bool isSink(UnitId unit) const {
    return std::ranges::all_of(layout_.edgesFrom(unit), [&](EdgeId edge) {
      return layout_.streamOf(layout_.edge(edge)).name() == kDeadLetters;
    });
  }

  std::string silentSinks(const Outcome& clean) const {
    std::vector<std::string> names;
    for (UnitId unit = 0; unit < layout_.unitCount(); ++unit) {
      if (isSink(unit) && clean.counters[unit].executed() > 0 && clean.effects[unit].count == 0)
        names.push_back(fmt::format("'{}'", layout_.unit(unit).name()));
    }
    return join(names);
  }

  int blameNondeterminism(UnitId unit) {
    console_.tell(fmt::format(
        "crash test inconclusive: unit '{}' is nondeterministic. Two clean runs gave it the same tuples and got "
        "other results, so it depends on time, chance, or the order of tuples from several tasks",
        layout_.unit(unit).name()));
    return exit_status::kFailure;
  }

  void redirect(UnitId id, pb::UnitPlan& unit, const fs::path& directory) const {
    const UnitDefinition::Data& definition = builder_.unit(unit.name());
    const std::unique_ptr<IUnit> instance = definition.make();
    auto* transactional = dynamic_cast<ITransactionalOutput*>(instance.get());
    Config options = configOf({}, unit);
    if (transactional != nullptr && transactional->redirect(options, directory))
      return storeConfig(options, *unit.mutable_config());
    const bool hasSideEffects = transactional != nullptr || isSink(id);
    if (!hasSideEffects || definition.crashTestAllowed ||
        std::ranges::count(options_.crashTestAllowed, unit.name()) > 0)
      return;
    fail(
        "the crash test would repeat the side effects of unit '{0}' many times. If it only prints, or that does no "
        "harm, allow it "
        "with --crash-test-allow {0}, or allowCrashTest() in the code",
        unit.name());
  }

  /// Without quotas, a clean run.
  Outcome runOnce(std::vector<std::uint64_t> quotas) {
    const bool isClean = quotas.empty();
    const ScratchDirectory scratch;
    pb::Plan plan = layout_.plan();
    for (UnitId unit = 0; unit < layout_.unitCount(); ++unit)
      redirect(unit, *plan.mutable_units(static_cast<int>(unit)), scratch.path() / std::to_string(unit));
    Config config = configOf(plan, {});
    config.put(std::string(settings::kCheckpointMillis.key), isClean ? 0 : 1);
    storeConfig(config, *plan.mutable_config());
    quotas.resize(layout_.unitCount());

    console_.tell(isClean ? "crash test: a clean run" : "crash test: a run with forced restores");
    const TaskPrinting printing(tallyPrinted);
    LocalRun local(
        builder_, plan, console_,
        LocalRun::Rigging{std::move(quotas), isClean ? [](const pb::RunRecord&) { return false; } : crashOften()});
    const Lifecycle& run = local.run();
    if (run.record().outcome() != pb::RunRecord::FINISHED) {
      fail("crash test failed{}: {}", isClean ? " in a clean run" : ", though a clean run does not",
           describeEnd(describeRun(run)));
    }
    Outcome outcome{std::vector<Tally>(layout_.unitCount()), run.counters(), run.record().restarts()};
    for (const pb::TaskSnapshot& task : run.record().checkpoint().tasks()) {
      outcome.effects[layout_.unitNamed(task.unit()).value()].add(Tally{task.effects_count(), task.effects_sum()});
    }
    for (UnitId unit = 0; unit < layout_.unitCount(); ++unit)
      tallyFiles(scratch.path() / std::to_string(unit), outcome.effects[unit]);
    return outcome;
  }

  const TopologyBuilder& builder_;
  const RunOptions& options_;
  const Layout layout_;
  Console console_;
};

}  // namespace

int runCrashTest(const TopologyBuilder& builder, const pb::Plan& plan, const RunOptions& options) {
  if (plan.guarantee() != pb::EXACTLY_ONCE)
    fail("the crash test needs exactly-once, and the topology has '{}': {}", nameOf(plan.guarantee()),
         plan.guarantee_limit());
  return CrashTest(builder, plan, options).run();
}

}  // namespace millrace
