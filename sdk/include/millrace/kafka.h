#pragma once

#include <millrace/record_options.h>
#include <millrace/transactional_output.h>

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace millrace {

struct KafkaConnection {
  /// `HOST:PORT,...`
  std::string brokers;
  /// librdkafka's, such as `security.protocol`.
  std::map<std::string, std::string> properties{};

  void declare(OptionDeclarer& options);
};

/// Emits the messages of some topics, each as one record. Partitions are spread over the tasks, and their offsets are
/// part of each checkpoint. Malformed messages go to the stream `kBadRecords`.
class KafkaInput : public ICommittingInput {
 public:
  struct Options {
    KafkaConnection connection;
    std::vector<std::string> topics;
    /// As lines, a message's whole value is the field `line`. CSV has no header.
    ReadOptions records{};
    /// Adds the fields `kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset` and `kafka_time`.
    bool metadata = false;
    /// Where a new run starts: `earliest`, `latest`, `committed` (the group's offsets, else earliest), or a time.
    std::string start = "earliest";
    /// Ends at the offsets that the partitions had when the run began.
    bool untilEnd = false;
    /// Gets the offsets after each checkpoint. By default `millrace-` and the topology's name.
    std::string group{};
    /// How often to look for new partitions, which are read from their start.
    std::chrono::milliseconds discoverEvery{10000};

    void declare(OptionDeclarer& options);
  };

  explicit KafkaInput(Options options);
  ~KafkaInput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareOutputFields(FieldsDeclarer& declarer) override;
  void declareState(StateDeclarer& state) override;
  std::string discover(const Config& config) override;
  void start(const Config& config, StreamChannel& out) override;
  void nextTuple() override;
  void beforeCheckpoint(std::uint64_t checkpoint) override;
  void afterCheckpoint(std::uint64_t checkpoint) override;
  void close() override;

 private:
  class Reading;

  Options options_;
  SplitPositions offsets_;
  std::unique_ptr<Reading> reading_;
};

/// Sends each tuple as a message, at least once: a checkpoint waits until the brokers have all that came before it.
class KafkaOutput : public ITransactionalOutput {
 public:
  struct Options {
    KafkaConnection connection;
    std::string topic;
    /// How the tuple becomes the message's value.
    WriteOptions records{};
    /// The field that is the message's key, which chooses its partition.
    std::string keyField{};
    /// One field as the value, in place of the whole tuple. Null makes a tombstone.
    std::string valueField{};

    void declare(OptionDeclarer& options);
  };

  explicit KafkaOutput(Options options);
  ~KafkaOutput() override;

  void declareOptions(OptionDeclarer& options) override { options_.declare(options); }
  void resolveOptions() override;
  void declareState(StateDeclarer& state) override;
  void start(const Config& config, StreamChannel& out) override;
  void execute(const Tuple& tuple) override;
  std::string prepare(std::uint64_t checkpoint) override;
  void commit(const std::string& /*handle*/) override {}
  void abort() override {}

 private:
  class Writing;

  Options options_;
  std::unique_ptr<Writing> writing_;
};

}  // namespace millrace
