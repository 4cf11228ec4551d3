#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "acks/tracker.h"
#include "base/text.h"
#include "connectors/multilang/conversation.h"
#include "connectors/records/json_writer.h"

namespace millrace {

/// Tuples go in rounds, each closed by a heartbeat. The child answers heartbeats in turn, so an answer says that it has
/// seen a round, whether it acks or not.
class ShellOutput::Bolt final : public Conversation {
 public:
  Bolt(const ShellOutput& unit, const Config& config)
      : Conversation(unit.shell_, unit.submittedIn_, config, unit.context(), unit.channel()), unit_(unit) {}

  void shakeHands() {
    while (!hasShakenHands()) await();
  }

  void send(const Tuple& tuple) {
    while (rounds_.size() >= kMostRounds) await();
    if (held_.size() >= kMostHeld || heldBytes_ >= kMostHeldBytes) makeRoom();
    if (std::exchange(lastFields_, &tuple.fields()) != &tuple.fields()) {
      source_ = R"(","comp":)";
      appendJson(source_, detail::viewOf(tuple.sourceUnit()), InvalidText::Escape);
      appendJson(source_ += R"(,"stream":)", detail::viewOf(tuple.sourceStream()), InvalidText::Escape);
    }
    appendNumber(message_ = R"({"id":")", ++lastId_);
    appendNumber(message_.append(source_).append(R"(,"task":)"), tuple.sourceTask());
    message_ += R"(,"tuple":[)";
    for (const detail::ValueView& value : tuple.views()) {
      appendJson(message_, value, InvalidText::Escape);
      message_ += ',';
    }
    message_.back() = ']';
    child_.send(message_ += '}');
    if (held_.empty()) lastProgress_ = coarseNow();
    held_.emplace_hint(held_.end(), lastId_, Held{tuple, message_.size()});
    heldBytes_ += message_.size();
    roundBytes_ += message_.size();
    if (++roundTuples_ < tuplesPerRound_ && roundBytes_ < kMostRoundBytes) return;
    closeRound();
    serve(0s);
  }

  void tick() {
    lastTick_ = Clock::now();
    const auto seconds = std::chrono::ceil<std::chrono::seconds>(task_.tickPeriod()).count();
    // A child that is behind gets no backlog of ticks.
    if (child_.hasUnsent()) return;
    child_.send(fmt::format(R"({{"id":"tick","comp":"__system","stream":"__tick","task":-1,"tuple":[{}]}})", seconds));
    serve(0s);
  }

  void idle() {
    if (roundTuples_ > 0 || (rounds_.empty() && Clock::now() - lastSync_ >= kHeartbeatPeriod)) closeRound();
    serve(0s);
    task_.idleFor(child_.hasUnsent() ? 2ms : rounds_.empty() ? kHeartbeatPeriod : 200ms, child_.descriptor());
  }

  /// Waits until the child has answered every tuple. Returns how many it seems to have no mind to answer.
  std::size_t finishTuples() {
    if (roundTuples_ > 0) closeRound();
    while (!rounds_.empty()) await();
    lastProgress_ = Clock::now();
    while (held_.upper_bound(givenUpTo_) != held_.end() && Clock::now() - lastProgress_ < patience()) {
      if (rounds_.empty() && Clock::now() - lastSync_ >= kHeartbeatPeriod) closeRound();
      await();
    }
    if (held_.upper_bound(std::exchange(givenUpTo_, lastId_)) != held_.end() && !std::exchange(hasGivenUp_, true))
      task_.logger().warn(fmt::format("the command has left {} without ack or fail", counted(held_.size(), "tuple")));
    return neverAcks() ? 0 : held_.size();
  }

  /// `when` completes "has not answered them ...".
  void requireFinished(std::string_view when) {
    const std::size_t left = finishTuples();
    if (left == 0 || unit_.dropsFailed_) return;
    giveUp(fmt::format(
        "has not answered {} {}. If it waits for ticks, give the unit some; if it is slow, raise the option "
        "'timeout'; if it never acks, turn off the option 'acks'",
        counted(left, "tuple"), when));
  }

  void end() {
    requireFinished("at the end of the stream");
    // The protocol has no end, so a tick is the child's last chance to emit what it has gathered.
    if (task_.tickPeriod() > 0s) {
      tick();
      closeRound();
      finishTuples();
    }
    takeLeave();
  }

 private:
  static constexpr std::size_t kMostRounds = 3;
  static constexpr std::size_t kMostRoundBytes = 256 << 10;
  static constexpr std::size_t kMostHeld = 250000;
  static constexpr std::size_t kMostHeldBytes = 256 << 20;
  static constexpr std::chrono::milliseconds kHeartbeatPeriod{1000};

  struct Held {
    OwnedTuple tuple;
    std::size_t bytes;
  };
  struct Round {
    Time sent;
    std::int64_t tuples;
    std::int64_t lastId;
  };

  bool owesAnswer() const override { return !rounds_.empty(); }
  /// It counts only once the child has also been silent for its whole time-out.
  bool neverAcks() const { return !hasAnswered_ && hasEmitted_ && task_.tickPeriod() == 0s; }
  Duration patience() const {
    if (neverAcks() && hasGivenUp_) return 0s;
    return std::max<Duration>(options_.timeout, 10 * std::min<Duration>(task_.tickPeriod(), 1h));
  }

  /// The engine's ticks cannot come within a callback, and the child may need one to go on.
  void await() {
    serve(20ms);
    const Time now = Clock::now();
    if (task_.tickPeriod() > 0s && hasShakenHands() && now - lastTick_ >= task_.tickPeriod()) tick();
    if (now - lastLook_ < 20ms) return;
    lastLook_ = now;
    if (!task_.sleepFor(0s)) giveUp("was stopped");
  }

  void closeRound() {
    child_.send(R"({"id":"heartbeat","comp":"__system","stream":"__heartbeat","task":-1,"tuple":[]})");
    rounds_.push_back({Clock::now(), std::exchange(roundTuples_, 0), lastId_});
    roundBytes_ = 0;
  }

  /// Rounds take about 20 ms, so that a slow child has a short backlog.
  void onSync() {
    if (rounds_.empty()) return;
    const Round round = rounds_.front();
    rounds_.pop_front();
    while (!unit_.acks_ && !held_.empty() && held_.begin()->first <= round.lastId) answer(held_.begin(), true);
    const bool isStuck = !held_.empty() && !neverAcks() && Clock::now() - lastProgress_ > patience();
    task_.setTrouble(isStuck ? "the command answers heartbeats, but has stopped answering its tuples" : "");
    const Time now = Clock::now();
    const Duration took = std::max<Duration>(now - std::max(round.sent, std::exchange(lastSync_, now)), 1us);
    if (round.tuples > 0)
      tuplesPerRound_ =
          std::clamp<std::int64_t>(round.tuples * 20ms / took, 1, std::min<std::int64_t>(2 * tuplesPerRound_, 1024));
  }

  void makeRoom() {
    requireFinished("while more wait");
    held_.clear();
    heldBytes_ = 0;
  }

  /// None for a tick, which some clients ack and anchor to.
  auto findHeld(const Value& id) {
    std::int64_t number = id.type() == ValueType::Int ? id.asInt() : 0;
    if (id.type() == ValueType::String)
      std::from_chars(id.asString().data(), id.asString().data() + id.asString().size(), number);
    return held_.find(number);
  }

  bool obey(const std::string& command, const Map& message) override {
    if (command == "sync") onSync();
    if (command != "ack" && command != "fail") return command == "sync";
    const auto held = findHeld(member(message, "id"));
    if (held == held_.end()) return true;
    const Tuple& tuple = held->second.tuple;
    if (command == "fail" && tuple.delivery()->receipt->anchors.empty() && !unit_.dropsFailed_) {
      giveUp(fmt::format(
          "failed the tuple {}, which no input will replay (to pass over such, set the option 'drop-failed')",
          tuple.toString()));
    }
    answer(held, command == "ack");
    return true;
  }

  void answer(std::map<std::int64_t, Held>::iterator held, bool isAck) {
    isAck ? out_.ack(held->second.tuple) : out_.fail(held->second.tuple);
    heldBytes_ -= held->second.bytes;
    held_.erase(held);
    hasAnswered_ = true;
    lastProgress_ = coarseNow();
  }

  Emission address(Stream& stream, const Map& message) override {
    hasEmitted_ = true;
    lastProgress_ = coarseNow();
    anchors_.clear();
    const auto add = [&](const Value& id) {
      if (const auto held = findHeld(id); held != held_.end()) anchors_.emplace_back(held->second.tuple);
    };
    const Value& given = member(message, "anchors");
    given.type() == ValueType::List ? void(std::ranges::for_each(given.asList(), add)) : add(given);
    return stream.anchoredTo(anchors_);
  }

  const ShellOutput& unit_;
  std::int64_t lastId_ = 0;
  /// The tuples that the child has not answered, by id.
  std::map<std::int64_t, Held> held_;
  std::size_t heldBytes_ = 0;
  /// It does not wait again for those up to this id.
  std::int64_t givenUpTo_ = 0;
  bool hasGivenUp_ = false;
  bool hasAnswered_ = false;
  bool hasEmitted_ = false;

  std::deque<Round> rounds_;
  std::int64_t roundTuples_ = 0;
  std::size_t roundBytes_ = 0;
  std::int64_t tuplesPerRound_ = 1;
  Time lastSync_ = Clock::now();
  Time lastTick_ = Clock::now();
  Time lastProgress_;
  Time lastLook_;

  /// Stands for the stream of the last tuple.
  const void* lastFields_ = nullptr;
  std::string source_;
  std::string message_;
  std::vector<std::reference_wrapper<const Tuple>> anchors_;
};

ShellOutput::ShellOutput(Options options)
    : ShellUnit(std::move(options.shell)),
      isStateless_(options.stateless),
      dropsFailed_(options.dropFailed),
      acks_(options.acks) {}
ShellOutput::~ShellOutput() = default;

void ShellOutput::declareOptions(OptionDeclarer& options) {
  declareShell(options);
  options.add("stateless", isStateless_, "it keeps nothing of a tuple that it has acked, which allows exactly-once");
  options.add("acks", acks_, "it acks its tuples; if not, each counts as done once it has answered the next heartbeat");
  options.add("drop-failed", dropsFailed_,
              "pass over a tuple that it never answers, or fails with no input to replay it");
}

void ShellOutput::declareState(StateDeclarer& state) {
  state.worksInBackground();
  if (isStateless_) return;
  state.leaveUndeclared();
  state.caveat("may hold state in its command, unless the option 'stateless' says otherwise");
}

void ShellOutput::start(const Config& config, StreamChannel& /*out*/) {
  bolt_ = std::make_unique<Bolt>(*this, config);
  bolt_->shakeHands();
  bolt_->idle();
}

void ShellOutput::execute(const Tuple& tuple) { bolt_->send(tuple); }
void ShellOutput::tick() { bolt_->tick(); }
void ShellOutput::idle() { bolt_->idle(); }
void ShellOutput::onWatermark(Timestamp /*watermark*/) { bolt_->finishTuples(); }
void ShellOutput::beforeCheckpoint(std::uint64_t /*checkpoint*/) {
  if (isStateless_) bolt_->requireFinished("in time for a checkpoint");
}
void ShellOutput::end() { bolt_->end(); }

}  // namespace millrace
