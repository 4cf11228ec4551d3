#include <fmt/core.h>

#include "connectors/multilang/child_json.h"
#include "connectors/multilang/conversation.h"

namespace millrace {

/// A spout answers each command with `sync`, and gets the next only then.
class ShellInput::Spout final : public Conversation {
 public:
  using Conversation::Conversation;

  void shakeHands() {
    while (!hasShakenHands()) serve(50ms);
  }

  /// Returns early if the child is slow, so that checkpoints and stops need not wait for it.
  void askForTuples() {
    if (!owesAnswer() && !hasEnded_) order("next");
    for (const Time deadline = Clock::now() + 20ms; owesAnswer() && Clock::now() < deadline;) serve(20ms);
    if (owesAnswer()) return task_.idleFor(100ms, child_.descriptor());
    if (hasEnded_) out_.emitEnd();
  }

  void answer(std::string_view command, const MessageId& id) {
    awaitAnswer();
    order(command, id);
    awaitAnswer();
  }

  /// storm.js does not answer these unless the spout overrides them.
  void setActive(bool isActive) {
    awaitAnswer();
    const bool isFirst = !std::exchange(wasActivated_, true);
    if (ignoresActivation_ || (isInDoubt_ && owed_ > 0)) return;
    order(isActive ? "activate" : "deactivate");
    if (!isFirst) return awaitAnswer();
    for (const Time deadline = Clock::now() + kBriefly; owed_ > 0 && Clock::now() < deadline;) serve(20ms);
    if (owed_ == 0) return;
    order("next");
    isInDoubt_ = true;
  }

 private:
  static constexpr Duration kBriefly = std::chrono::seconds(1);

  void order(std::string_view command, const Value& id = "") {
    if (!owesAnswer() && std::exchange(owed_, 0) > 0) ignoresActivation_ = true;
    isInDoubt_ = false;
    child_.send(fmt::format(R"({{"command":"{}","id":{}}})", command, jsonOf(id)));
    ++owed_;
  }
  void awaitAnswer() {
    while (owesAnswer()) serve(20ms);
  }

  /// If `next` is answered and nothing follows, the answer that is missing was that to the activation.
  bool owesAnswer() const override { return owed_ > (isInDoubt_ && Clock::now() - lastSync_ > kBriefly ? 1 : 0); }

  bool obey(const std::string& command, const Map& /*message*/) override {
    if (command == "sync") {
      owed_ = std::max(owed_ - 1, 0);
      lastSync_ = Clock::now();
    }
    hasEnded_ |= command == "end";
    return command == "sync" || command == "end";
  }

  Emission address(Stream& stream, const Map& message) override {
    const Value& id = member(message, "id");
    return id.isNull() ? stream.unanchored() : stream.withId(id);
  }

  int owed_ = 0;
  bool wasActivated_ = false;
  bool ignoresActivation_ = false;
  bool isInDoubt_ = false;
  Time lastSync_;
  bool hasEnded_ = false;
};

ShellInput::ShellInput(Options options) : ShellUnit(std::move(options.shell)), isReliable_(options.reliable) {}
ShellInput::~ShellInput() = default;

void ShellInput::declareOptions(OptionDeclarer& options) {
  declareShell(options);
  options.add("reliable", isReliable_, "it emits again whatever was not acked, also when it is started anew");
}

void ShellInput::declareState(StateDeclarer& state) {
  if (isReliable_) return state.reliable();
  state.caveat("cannot replay, unless the option 'reliable' says that its command does");
}

void ShellInput::start(const Config& config, StreamChannel& out) {
  spout_ = std::make_unique<Spout>(shell_, submittedIn_, config, context(), out);
  spout_->shakeHands();
}

void ShellInput::activate() { spout_->setActive(true); }
void ShellInput::deactivate() { spout_->setActive(false); }
void ShellInput::nextTuple() { spout_->askForTuples(); }
void ShellInput::ack(const MessageId& id) { spout_->answer("ack", id); }
void ShellInput::fail(const MessageId& id) { spout_->answer("fail", id); }

}  // namespace millrace
