// A pipeline of shuffles: random phone brands are upper-cased, given a suffix, and written to files.
#include <millrace/millrace.h>

#include <array>
#include <cctype>
#include <chrono>
#include <cstdint>
#include <random>
#include <string>

using namespace millrace;

class Brands : public IInput {
 public:
  Brands(std::int64_t count, int intervalMs) : count_(count), interval_(intervalMs) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declarer.declare({"brand"}); }
  void declareState(StateDeclarer& state) override { state.member("sent", sent_); }
  void nextTuple() override {
    static constexpr std::array kBrands{"iphone", "xiaomi", "meizu", "sony", "samsung", "moto", "nokia"};
    if (sent_ == count_) return channel().emitEnd();
    channel().emit(kBrands[random_() % kBrands.size()]);
    if (++sent_ != count_ && interval_.count() > 0) context().idleFor(interval_);
  }

 private:
  std::int64_t count_;
  std::chrono::milliseconds interval_;
  std::int64_t sent_ = 0;
  std::minstd_rand random_{std::random_device()()};
};

int main(int argc, char** argv) {
  FileOutput::Options output;
  std::int64_t count = -1;
  int intervalMs = 2000;
  CommandLine flags("Upper-cases random phone brands, adds a suffix, and writes them to part-* files.");
  flags.require("output", output.directory, "the directory for the result")
      .add("overwrite", output.overwrite, "replace an earlier result in that directory")
      .add("count", count, "how many brands each of the four input tasks emits; -1 for ever")
      .add("interval-ms", intervalMs, "how long each waits after a brand")
      .parse(argc, argv);

  const auto toUpper = [](const Tuple& tuple) {
    std::string brand(tuple.getString(0));
    for (char& letter : brand) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return brand;
  };
  const auto addSuffix = [](const Tuple& tuple) { return std::string(tuple.getString(0)) + "_suffix"; };

  TopologyBuilder builder(Mode::Local, "upper_suffix");
  builder.setInput<Brands>("brands", 4, count, intervalMs);
  builder.map("upper", 4, {"brand"}, toUpper).shuffleGrouping("brands");
  builder.map("suffix", 4, {"line"}, addSuffix).shuffleGrouping("upper");
  builder.setOutput<FileOutput>("files", 4, output).localOrShuffleGrouping("suffix");
  builder.setNumWorkers(4);
  builder.setNumAckers(0);
  builder.setGuarantee(Guarantee::AtMostOnce);
  return TopologySubmitter::submit(builder, flags);
}
