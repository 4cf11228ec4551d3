#pragma once

#include <librdkafka/rdkafka.h>
#include <millrace/kafka.h>

#include <memory>
#include <string>

namespace millrace {

/// Owns what librdkafka has made.
template <class T, auto Destroy>
using KafkaOwner = std::unique_ptr<T, std::integral_constant<decltype(Destroy), Destroy>>;
using PartitionList = KafkaOwner<rd_kafka_topic_partition_list_t, ::rd_kafka_topic_partition_list_destroy>;
using KafkaQueue = KafkaOwner<rd_kafka_queue_t, ::rd_kafka_queue_destroy>;
using KafkaTopic = KafkaOwner<rd_kafka_topic_t, ::rd_kafka_topic_destroy>;

/// Throws for a property that librdkafka does not take, or a name that no topic can have.
void checkKafkaOptions(const KafkaConnection& connection, const std::vector<std::string>& topics);

/// A consumer or a producer, with the errors that polling it has turned up.
class KafkaClient {
 public:
  /// The connection's properties override `defaults`.
  KafkaClient(rd_kafka_type_t type, const KafkaConnection& connection, std::map<std::string, std::string> defaults);
  KafkaClient(const KafkaClient&) = delete;
  KafkaClient& operator=(const KafkaClient&) = delete;
  ~KafkaClient();

  rd_kafka_t* get() const { return client_; }
  KafkaTopic topic(const std::string& name) const;

  /// Whether a broker's connection has failed since the last call. Throws if the client cannot go on, or a message was
  /// not delivered.
  bool takeError();
  bool wasDenied() const { return wasDenied_; }
  /// For the status: the last error, or else `otherwise`.
  std::string describeTrouble(std::string_view otherwise) const;
  void forgetTrouble() { lastError_.clear(); }

 private:
  const KafkaConnection& connection_;
  rd_kafka_t* client_ = nullptr;
  std::string lastError_;
  std::string failure_;
  bool hasNewError_ = false;
  bool wasDenied_ = false;
};

}  // namespace millrace
