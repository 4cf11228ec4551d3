// Topologies that are watched, rescaled and upgraded.
#include <millrace/millrace.h>

#include <iostream>
#include <thread>

using namespace millrace;
using namespace std::chrono_literals;

namespace {

constexpr const char* kMarkup = "<img src=x onerror=\"document.title='broken'\">\\\x1b[31m\n\xff";

/// Never ends. Four in five of its keys are the same.
class Clicks : public IInput {
 public:
  explicit Clicks(std::string hotKey) : hotKey_(std::move(hotKey)) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"page", "number"}); }
  void declareState(StateDeclarer& state) override { state.position("next", next_); }
  void nextTuple() override {
    ++next_;
    channel().emit(next_ % 5 != 0 ? hotKey_ : "/page/" + std::to_string(next_ % 1000), next_);
  }

 private:
  const std::string hotKey_;
  std::int64_t next_ = 0;
};

/// With `fails`, once in its first attempt.
class Enrich : public IOutput {
 public:
  explicit Enrich(bool fails) : fails_(fails) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declareSameAsInput(); }
  void declareState(StateDeclarer& /*state*/) override {}
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    context().counter(R"(odd "name" \)").add();
    context().histogram("sizes").record(3);
    context().logger().info("enrich has started");
    std::cout << "printed by enrich\n";
  }
  void execute(const Tuple& tuple) override {
    if (fails_ && context().attempt() == 1) throw std::runtime_error(kMarkup);
    std::this_thread::sleep_for(200us);
    channel().emit(tuple);
  }

 private:
  const bool fails_;
};

void addClicks(TopologyBuilder& builder, bool isOdd) {
  builder.put("api.token", "hunter2");
  builder.put("database", "host=db password=hunter2");
  builder.put("region", "north");
  builder.setInput<Clicks>("clicks", 1, isOdd ? kMarkup : "/home");
  builder.setOutput<Enrich>("enrich", 2, isOdd).fieldsGrouping("clicks", {"page"});
  builder.window("views", 2, "enrich", Window::tumbling(1s).onProcessingTime().by({"page"}), {Aggregate::count()});
  builder.filter("popular", 2, [](const Tuple& row) { return row.getInt("count") > 100; })
      .localOrShuffleGrouping("views");
  builder.forEach("report", 1, [](const Tuple& row) { std::cout << "report " << row.getString("page") << '\n'; })
      .shuffleGrouping("popular");
  builder.forEach(isOdd ? "<b>archive</b>" : "archive", 1, [](const Tuple& /*click*/) {}).shuffleGrouping("enrich");
}

void addFiftyUnits(TopologyBuilder& builder) {
  const auto nameOf = [](int stage, int row) {
    return "stage" + std::to_string(stage) + "-branch" + std::to_string(row);
  };
  builder.setInput<Clicks>("clicks", 1, "/home");
  builder.setOutput<Enrich>("enrich", 1, false).shuffleGrouping("clicks");
  for (int unit = 0; unit < 48; ++unit) {
    const int stage = unit / 8;
    const int row = unit % 8;
    UnitDefinition& added =
        builder.filter(nameOf(stage, row), 1, [](const Tuple& click) { return click.getInt(1) % 2 == 0; });
    added.localOrShuffleGrouping(stage == 0 ? "enrich" : nameOf(stage - 1, row));
    if (stage > 1 && unit % 7 == 0) added.shuffleGrouping(nameOf(stage - 2, (row + 1) % 8));
  }
}

/// A word count in several versions.
class Tally : public IOutput {
 public:
  explicit Tally(std::string version) : version_(std::move(version)) {}
  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"word", "count"}); }
  void declareState(StateDeclarer& state) override {
    state.keyed(version_ == "renamed" ? "totals" : "counts", counts_);
    if (version_ == "second") state.member("seen", seen_);
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    if (version_ == "broken") throw std::runtime_error("this version cannot start");
    if (version_ == "stuck") context().sleepFor(std::chrono::hours(1));
    std::cout << "version " << version_ << '\n';
  }
  void execute(const Tuple& /*tuple*/) override {
    ++seen_;
    ++counts_.value();
  }
  void end() override {
    counts_.forEach([this](const Tuple& key, std::int64_t count) { channel().emit(key.getString(0), count); });
  }

 private:
  const std::string version_;
  KeyedValue<std::int64_t> counts_;
  std::int64_t seen_ = 0;
};

void addWordCount(TopologyBuilder& builder, const std::string& version, const LineInput::Options& input,
                  const std::string& output) {
  builder.setInput<LineInput>("lines", 2, input);
  builder
      .flatMap(version == "second" ? "words" : "split", 2, {"word"},
               [](const Tuple& line, StreamChannel& out) {
                 forEachWord(line.getString(0), [&](std::string_view word) { out.emit(word); });
               })
      .localOrShuffleGrouping("lines");
  builder.setOutput<Tally>("count", 2, version).fieldsGrouping(version == "second" ? "words" : "split", {"word"});
  builder.setOutput<FileOutput>("files", 2, output).localOrShuffleGrouping("count");
}

}  // namespace

int main(int argc, char** argv) {
  std::string shape = "clicks";
  std::string version;
  LineInput::Options input;
  std::string output;
  CommandLine flags;
  flags.add("shape", shape, "clicks, odd or fifty")
      .add("version", version, "in place of a shape, a word count: first, second, renamed, stuck or broken")
      .add("input", input.path, "its text")
      .add("rate", input.recordsPerSecond, "its lines a second")
      .add("output", output, "its directory")
      .parse(argc, argv);
  TopologyBuilder builder(Mode::Local, version.empty() ? shape : "words");
  !version.empty()   ? addWordCount(builder, version, input, output)
  : shape == "fifty" ? addFiftyUnits(builder)
                     : addClicks(builder, shape == "odd");
  return TopologySubmitter::submit(builder, flags);
}
