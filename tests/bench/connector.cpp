#include <millrace/kafka.h>
#include <millrace/millrace.h>

#include <array>
#include <iostream>

using namespace millrace;

namespace {

/// Prints how many tuples it got.
class Empty : public IOutput {
 public:
  void declareState(StateDeclarer& state) override { state.member("count", count_); }
  void execute(const Tuple& /*tuple*/) override { ++count_; }
  void end() override { std::cout << count_ << '\n'; }

 private:
  std::int64_t count_ = 0;
};

/// Rows like those of the benchmark's files, at next to no cost.
class Orders : public IInput {
 public:
  explicit Orders(std::int64_t rows) : rows_(rows) {}
  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declare({"id", "time", "customer", "city", "amount", "paid", "note"});
  }
  void declareState(StateDeclarer& state) override {
    state.position("next", next_);
    state.bounded();
  }
  void nextTuple() override {
    constexpr std::array<std::string_view, 4> kCities{"Paris", "São Paulo", "Washington, D.C.", "Kyoto"};
    const std::int64_t id = next_++ * context().taskCount() + context().taskIndex();
    if (id >= rows_) return channel().emitEnd();
    channel().emit(id, Timestamp(std::chrono::seconds(1700000000 + id)), "customer-12345", kCities[id % 4],
                   static_cast<double>(id % 100000) / 100, id % 3 == 0, "leave it at the door on the left");
  }

 private:
  const std::int64_t rows_;
  std::int64_t next_ = 0;
};

}  // namespace

int main(int argc, char** argv) {
  FileInput::Options input;
  FileOutput::Options output;
  std::string brokers;
  std::int64_t rows = 0;
  CommandLine flags("Runs one connector against a unit that does next to nothing.");
  flags.add("read", input.path, "read these files")
      .addOptions(input.records)
      .add("consume", brokers, "read the topic 'in' of these brokers")
      .add("write", output.directory, "write rows to this directory, in --format")
      .add("rows", rows, "how many")
      .parse(argc, argv);

  constexpr int kTasks = 2;
  TopologyBuilder builder(Mode::Local, "connector");
  output.records.format = input.records.format;
  if (!output.directory.empty()) {
    builder.setInput<Orders>("in", kTasks, rows);
    builder.setOutput<FileOutput>("out", kTasks, output).localOrShuffleGrouping("in");
  } else {
    brokers.empty()
        ? builder.setInput<FileInput>("in", kTasks, input)
        : builder.setInput<KafkaInput>(
              "in", kTasks, KafkaInput::Options{.connection = {brokers}, .topics = {"in"}, .untilEnd = true});
    builder.setOutput<Empty>("out", kTasks).localOrShuffleGrouping("in");
  }
  return TopologySubmitter::submit(builder, flags);
}
