#include "connectors/kafka/kafka_consumer.h"

#include <millrace/outage.h>

#include <span>

#include "base/fail.h"

namespace millrace {
namespace {

constexpr int kPatienceMillis = 2000;

PartitionList toList(const KafkaOffsets& offsets) {
  PartitionList list(::rd_kafka_topic_partition_list_new(static_cast<int>(offsets.size())));
  for (const auto& [partition, offset] : offsets)
    ::rd_kafka_topic_partition_list_add(list.get(), partition.topic.c_str(), partition.number)->offset = offset;
  return list;
}

}  // namespace

KafkaConsumer::KafkaConsumer(const KafkaInput::Options& options, const TaskContext& task)
    : options_(options),
      logger_(task.logger()),
      client_(RD_KAFKA_CONSUMER, options.connection,
              {{"group.id", options.group.empty() ? "millrace-" + task.topologyName() : options.group},
               {"enable.auto.commit", "false"},
               {"enable.auto.offset.store", "false"},
               {"auto.offset.reset", "error"},
               {"enable.partition.eof", "true"},
               // An empty partition's fetch holds up the others at its broker for this long.
               {"fetch.wait.max.ms", "100"}}),
      messages_(::rd_kafka_queue_get_consumer(client_.get())),
      commitResults_(::rd_kafka_queue_new(client_.get())) {
  for (const std::string& name : options.topics) topics_.push_back(client_.topic(name));
  ::rd_kafka_poll_set_consumer(client_.get());
  const std::uint64_t one = 1;
  ::rd_kafka_queue_io_event_enable(messages_.get(), wakeup_.fd(), &one, sizeof one);
}

KafkaConsumer::~KafkaConsumer() {
  for (int round = 0; round < 2 && (isCommitting_ || sent_ != toCommit_); ++round) {
    commit(toCommit_);
    finishCommit(kPatienceMillis);
  }
  ::rd_kafka_queue_io_event_enable(messages_.get(), -1, nullptr, 0);
}

void KafkaConsumer::check(rd_kafka_resp_err_t error) {
  if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return;
  const std::string trouble = client_.describeTrouble(::rd_kafka_err2str(error));
  if (error == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED || error == RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED)
    throw FatalError(trouble);
  throw Unavailable(trouble);
}

KafkaOffsets KafkaConsumer::partitions(std::int64_t offset, bool mustExist) {
  KafkaOffsets found;
  for (const KafkaTopic& topic : topics_) {
    const rd_kafka_metadata_t* raw = nullptr;
    const rd_kafka_resp_err_t error = ::rd_kafka_metadata(client_.get(), 0, topic.get(), &raw, kPatienceMillis);
    const KafkaOwner<const rd_kafka_metadata_t, ::rd_kafka_metadata_destroy> metadata(raw);
    // Nothing is assigned yet, so this takes only errors.
    if (mustExist) poll();
    if (mustExist && client_.wasDenied()) throw FatalError(client_.describeTrouble("it refuses the credentials"));
    check(error);
    for (const rd_kafka_metadata_topic& each : std::span(raw->topics, static_cast<std::size_t>(raw->topic_cnt))) {
      if (each.err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART && mustExist)
        failFatally("Kafka at {} has no topic '{}'", options_.connection.brokers, each.topic);
      check(each.err);
      for (int number = 0; number < each.partition_cnt; ++number) found[{each.topic, number}] = offset;
    }
  }
  client_.forgetTrouble();
  return found;
}

KafkaOffsets KafkaConsumer::read(const PartitionList& list) {
  KafkaOffsets offsets;
  for (const rd_kafka_topic_partition_t& each : std::span(list->elems, static_cast<std::size_t>(list->cnt))) {
    check(each.err);
    offsets[{each.topic, each.partition}] = each.offset;
  }
  return offsets;
}

KafkaOffsets KafkaConsumer::offsetsAt(const KafkaOffsets& times) {
  const PartitionList list = toList(times);
  check(::rd_kafka_offsets_for_times(client_.get(), list.get(), 5 * kPatienceMillis));
  return read(list);
}

KafkaOffsets KafkaConsumer::committed(const KafkaOffsets& partitions) {
  const PartitionList list = toList(partitions);
  check(::rd_kafka_committed(client_.get(), list.get(), 5 * kPatienceMillis));
  return read(list);
}

void KafkaConsumer::assign(const KafkaOffsets& offsets) {
  const KafkaOwner<rd_kafka_error_t, ::rd_kafka_error_destroy> error(
      ::rd_kafka_incremental_assign(client_.get(), toList(offsets).get()));
  if (error) fail("cannot read the partitions: {}", ::rd_kafka_error_string(error.get()));
}

void KafkaConsumer::setPaused(const KafkaPartition& partition, bool isPaused) {
  const PartitionList list = toList({{partition, 0}});
  (isPaused ? ::rd_kafka_pause_partitions : ::rd_kafka_resume_partitions)(client_.get(), list.get());
}

KafkaMessage KafkaConsumer::poll() {
  if (KafkaMessage message{::rd_kafka_consumer_poll(client_.get(), 0)}) return message;
  wakeup_.clear();
  return KafkaMessage(::rd_kafka_consumer_poll(client_.get(), 0));
}

void KafkaConsumer::rouse(const KafkaOffsets& partitions) {
  constexpr int kBriefMillis = 2;
  const PartitionList list = toList(partitions);
  for (int i = 0; i < list->cnt; ++i) list->elems[i].offset = RD_KAFKA_OFFSET_END;
  ::rd_kafka_offsets_for_times(client_.get(), list.get(), kBriefMillis);
}

void KafkaConsumer::finishCommit(int patienceMillis) {
  if (!isCommitting_) return;
  const KafkaOwner<rd_kafka_event_t, ::rd_kafka_event_destroy> event(
      ::rd_kafka_queue_poll(commitResults_.get(), patienceMillis));
  if (!event) return;
  isCommitting_ = false;
  const bool hasFailed = ::rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR;
  if (hasFailed) sent_.clear();
  if (!std::exchange(hasWarned_, hasFailed) && hasFailed) {
    logger_.warn(fmt::format("the group's offsets are behind, though the checkpoints' are right: {}",
                             ::rd_kafka_event_error_string(event.get())));
  }
}

void KafkaConsumer::commit(KafkaOffsets offsets) {
  std::erase_if(offsets, [](const auto& entry) { return entry.second < 0; });
  toCommit_ = std::move(offsets);
  finishCommit(0);
  if (isCommitting_ || sent_ == toCommit_) return;
  sent_ = toCommit_;
  isCommitting_ = ::rd_kafka_commit_queue(client_.get(), toList(sent_).get(), commitResults_.get(), nullptr, nullptr) ==
                  RD_KAFKA_RESP_ERR_NO_ERROR;
}

}  // namespace millrace
