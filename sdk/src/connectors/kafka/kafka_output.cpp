#include <millrace/kafka.h>
#include <millrace/outage.h>

#include "base/clock.h"
#include "base/fail.h"
#include "connectors/kafka/kafka_client.h"
#include "connectors/records/encoder.h"

namespace millrace {

class KafkaOutput::Writing {
 public:
  Writing(const Options& options, TaskContext& task)
      : task_(task),
        client_(RD_KAFKA_PRODUCER, options.connection,
                {{"enable.idempotence", "true"},
                 {"message.timeout.ms", "0"},
                 {"delivery.report.only.error", "true"},
                 {"queue.buffering.max.kbytes", "32768"},
                 // As Java's clients choose.
                 {"partitioner", "murmur2_random"}}),
        topic_(client_.topic(options.topic)),
        encoder_(options.records),
        outage_(task) {
    if (!options.keyField.empty()) keyField_ = indexOfField(incomingFields(task), options.keyField, "key-field");
    if (!options.valueField.empty())
      valueField_ = indexOfField(incomingFields(task), options.valueField, "value-field");
  }

  void send(const Tuple& tuple) {
    hasSent_ = true;
    key_.clear();
    value_.clear();
    const char* const key = keyField_ ? bytesOf(tuple.views()[*keyField_], key_) : nullptr;
    if (!valueField_) encoder_.append(value_, tuple);
    char* const value = valueField_ ? bytesOf(tuple.views()[*valueField_], value_) : value_.data();
    persist([&] {
      if (::rd_kafka_produce(topic_.get(), RD_KAFKA_PARTITION_UA, RD_KAFKA_MSG_F_COPY, value, value_.size(), key,
                             key_.size(), nullptr) == 0)
        return true;
      const rd_kafka_resp_err_t error = ::rd_kafka_last_error();
      if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL)
        fail("cannot send {} bytes to topic '{}': {}{}", value_.size(), ::rd_kafka_topic_name(topic_.get()),
             ::rd_kafka_err2str(error),
             error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ? "; the property message.max.bytes sets the limit" : "");
      ::rd_kafka_poll(client_.get(), 1);
      return false;
    });
  }

  void flush() {
    persist([&] { return ::rd_kafka_flush(client_.get(), 100) == RD_KAFKA_RESP_ERR_NO_ERROR; });
    client_.takeError();
    client_.forgetTrouble();
    hasDelivered_ |= hasSent_;
  }

 private:
  /// Null for null.
  static char* bytesOf(const detail::ValueView& value, std::string& storage) {
    value.type == ValueType::Bytes ? void(storage = value.bytes()) : appendText(storage, value);
    return value.type == ValueType::Null ? nullptr : storage.data();
  }

  /// librdkafka backs off by itself, so `isDone` only waits a little.
  template <class IsDone>
  void persist(IsDone isDone) {
    if (isDone()) return;
    for (const Time began = Clock::now(); !isDone();) {
      client_.takeError();
      const std::string trouble = client_.describeTrouble("it is not taking messages");
      if (client_.wasDenied() && !hasDelivered_ && task_.attempt() == 1) throw FatalError(trouble);
      if (Clock::now() - began > 1s) outage_.note(trouble);
      if (!task_.sleepFor(0s)) throw Unavailable(trouble);
    }
    outage_.end();
  }

  TaskContext& task_;
  KafkaClient client_;
  const KafkaTopic topic_;
  const Encoder encoder_;
  Outage outage_;
  std::optional<std::size_t> keyField_;
  std::optional<std::size_t> valueField_;
  bool hasSent_ = false;
  bool hasDelivered_ = false;
  std::string key_;
  std::string value_;
};

void KafkaOutput::Options::declare(OptionDeclarer& options) {
  connection.declare(options);
  options.require("topic", topic, "the topic to write to");
  records.declare(options);
  options.add("key-field", keyField, "the field that is the message's key");
  options.add("value-field", valueField, "the field that is the message's value; by default the whole tuple");
}

KafkaOutput::KafkaOutput(Options options) : options_(std::move(options)) {}
KafkaOutput::~KafkaOutput() = default;

void KafkaOutput::resolveOptions() { checkKafkaOptions(options_.connection, {options_.topic}); }

void KafkaOutput::declareState(StateDeclarer& state) {
  state.caveat("writes to Kafka at least once: a restart sends again what followed the checkpoint");
}

void KafkaOutput::start(const Config& /*config*/, StreamChannel& /*out*/) {
  writing_ = std::make_unique<Writing>(options_, context());
}

void KafkaOutput::execute(const Tuple& tuple) { writing_->send(tuple); }

std::string KafkaOutput::prepare(std::uint64_t /*checkpoint*/) {
  writing_->flush();
  return {};
}

}  // namespace millrace
