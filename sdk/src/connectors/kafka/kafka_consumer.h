#pragma once

#include <compare>

#include "base/descriptor.h"
#include "connectors/kafka/kafka_client.h"

namespace millrace {

struct KafkaPartition {
  std::string topic;
  int number = 0;

  auto operator<=>(const KafkaPartition&) const = default;
  std::string name() const { return topic + '/' + std::to_string(number); }
};
using KafkaOffsets = std::map<KafkaPartition, std::int64_t>;
using KafkaMessage = KafkaOwner<rd_kafka_message_t, ::rd_kafka_message_destroy>;

/// Reads the partitions that it is given, without joining its group. Questions that the brokers do not answer throw
/// `Unavailable`.
class KafkaConsumer {
 public:
  KafkaConsumer(const KafkaInput::Options& options, const TaskContext& task);
  /// Waits a little for the last commit.
  ~KafkaConsumer();

  KafkaClient& client() { return client_; }

  /// All of the options' topics, each with `offset`. A topic that `mustExist` and does not is a `FatalError`.
  KafkaOffsets partitions(std::int64_t offset, bool mustExist);
  /// Turns times in milliseconds, or `RD_KAFKA_OFFSET_END`, into offsets. A time after the last message gives the
  /// latter.
  KafkaOffsets offsetsAt(const KafkaOffsets& times);
  /// Negative where the group has none.
  KafkaOffsets committed(const KafkaOffsets& partitions);

  void assign(const KafkaOffsets& offsets);
  void setPaused(const KafkaPartition& partition, bool isPaused);
  /// Null if there is none now; `descriptor` then becomes readable when there is.
  KafkaMessage poll();
  int descriptor() const { return wakeup_.fd(); }

  /// Once its queue has been full, librdkafka 2.0 waits up to a second before it fetches again, unless it has another
  /// request for the broker. This makes one.
  void rouse(const KafkaOffsets& partitions);

  /// Does not wait. What fails is tried again by the next call.
  void commit(KafkaOffsets offsets);

 private:
  void check(rd_kafka_resp_err_t error);
  KafkaOffsets read(const PartitionList& list);
  void finishCommit(int patienceMillis);

  const KafkaInput::Options& options_;
  const Logger& logger_;
  Wakeup wakeup_;
  KafkaClient client_;
  std::vector<KafkaTopic> topics_;
  KafkaQueue messages_;
  KafkaQueue commitResults_;
  KafkaOffsets toCommit_;
  KafkaOffsets sent_;
  bool isCommitting_ = false;
  bool hasWarned_ = false;
};

}  // namespace millrace
