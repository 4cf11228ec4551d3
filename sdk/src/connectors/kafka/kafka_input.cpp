#include <millrace/kafka.h>
#include <millrace/outage.h>

#include <algorithm>
#include <sstream>

#include "base/fail.h"
#include "connectors/kafka/kafka_consumer.h"
#include "connectors/records/options.h"
#include "connectors/records/record_emitter.h"

namespace millrace {
namespace {

using detail::viewOf;

/// None for `earliest`, `latest` and `committed`.
std::optional<Timestamp> startTimeOf(const KafkaInput::Options& options) {
  if (options.start == "earliest" || options.start == "latest" || options.start == "committed") return std::nullopt;
  try {
    return TimeParser({}).parse(options.start);
  } catch (const Error&) {
    fail("the option 'start' is '{}'; give earliest, latest, committed, or a time such as 2024-05-01T12:00:00Z",
         options.start);
  }
}

/// A line for each partition: its topic and number, and the offsets to start and to end at.
std::string findBounds(const KafkaInput::Options& options, KafkaConsumer& consumer, const Logger& logger) {
  const KafkaOffsets ends = consumer.offsetsAt(consumer.partitions(RD_KAFKA_OFFSET_END, true));
  KafkaOffsets starts = options.start == "committed" ? consumer.committed(ends) : ends;
  const std::optional<Timestamp> time = startTimeOf(options);
  if (time) {
    for (auto& [partition, offset] : starts) offset = std::max<std::int64_t>(time->time_since_epoch() / 1ms, 0);
    starts = consumer.offsetsAt(starts);
    if (std::ranges::all_of(starts, [](const auto& entry) { return entry.second < 0; }))
      logger.warn(fmt::format("the brokers have no message from {} on, so reading starts at the end", options.start));
  }
  std::string bounds;
  for (auto [partition, start] : starts) {
    // The earliest is left as a word, since retention may move it on before the first fetch.
    if (start < 0 || options.start == "earliest") start = time ? ends.at(partition) : RD_KAFKA_OFFSET_BEGINNING;
    bounds += fmt::format("{} {} {} {}\n", partition.topic, partition.number, start, ends.at(partition));
  }
  return bounds;
}

}  // namespace

class KafkaInput::Reading {
 public:
  Reading(const Options& options, TaskContext& task, StreamChannel& out, SplitPositions& offsets)
      : options_(options),
        task_(task),
        offsets_(offsets),
        consumer_(options, task),
        outage_(task),
        emitter_(task, out),
        decoder_(Decoder::make(options.records)) {
    std::istringstream bounds(task.discovered());
    KafkaPartition partition;
    for (std::int64_t start = 0, end = 0; bounds >> partition.topic >> partition.number >> start >> end;) {
      if (std::ranges::count(options.topics, partition.topic) == 0)
        failFatally("the run began with the topic '{}', which the option 'topics' no longer names", partition.topic);
      bounds_[partition] = {start, end};
    }
  }

  /// Returns false at the end.
  bool pump() {
    constexpr int kMessagesPerCall = 64;
    if (options_.untilEnd && !unassigned_ && unfinished_ == 0) return false;
    if (consumer_.client().takeError())
      nextLook_ = Clock::now() + outage_.note(consumer_.client().describeTrouble("a connection was lost"));
    if (coarseNow() >= nextLook_) lookForPartitions();
    if (coarseNow() >= nextAlignment_) align();
    for (int count = 0; count < kMessagesPerCall; ++count) {
      const KafkaMessage message = consumer_.poll();
      if (!message) {
        idle();
        break;
      }
      wasDry_ = false;
      backlog_ += message->len + kMessageOverhead;
      handle(*message);
    }
    return true;
  }

  void remember(std::uint64_t checkpoint) { checkpoints_[checkpoint] = offsetsNow(); }

  void commit(std::uint64_t checkpoint) {
    const auto later = checkpoints_.upper_bound(checkpoint);
    if (later != checkpoints_.begin()) consumer_.commit(std::prev(later)->second);
    checkpoints_.erase(checkpoints_.begin(), later);
  }

 private:
  static constexpr std::size_t kBacklogBytes = 4 << 20;
  static constexpr std::size_t kMessageOverhead = 100;

  struct Progress {
    /// In the input's positions.
    std::int64_t* next;
    std::int64_t end;
    /// Null once it is finished.
    std::unique_ptr<SplitClock> clock;
    bool isPaused = false;
    bool isAtEnd = false;
  };
  using Partitions = std::map<KafkaPartition, Progress>;

  /// After a backlog, a pause that outlasts a short wait may be librdkafka's own.
  void idle() {
    const bool hadBacklog = backlog_ > kBacklogBytes;
    if (std::exchange(wasDry_, true) && std::exchange(backlog_, 0) > kBacklogBytes) consumer_.rouse(offsetsNow());
    task_.idleFor(hadBacklog ? 2ms : 100ms, consumer_.descriptor());
  }

  KafkaOffsets offsetsNow() const {
    KafkaOffsets offsets;
    for (const auto& [partition, progress] : partitions_) offsets[partition] = *progress.next;
    return offsets;
  }

  /// Starts on those that are this task's, and new to it.
  void take(KafkaOffsets starts) {
    for (const auto& [partition, bounds] : bounds_) starts[partition] = bounds.first;
    KafkaOffsets assigned;
    for (const auto& [partition, start] : starts) {
      const std::uint32_t place = detail::hashBytes(partition.topic.data(), partition.topic.size()) / 2 +
                                  static_cast<std::uint32_t>(partition.number);
      if (place % static_cast<unsigned>(task_.taskCount()) != static_cast<unsigned>(task_.taskIndex()) ||
          partitions_.contains(partition))
        continue;
      std::int64_t& next = offsets_.try_emplace(partition.name(), start).first->second;
      const std::int64_t end = !options_.untilEnd            ? INT64_MAX
                               : bounds_.contains(partition) ? bounds_[partition].second
                                                             : 0;
      const bool isFinished = std::max<std::int64_t>(next, 0) >= end;
      partitions_.emplace(partition, Progress{&next, end, isFinished ? nullptr : task_.openSplit()});
      if (!isFinished) assigned[partition] = next;
    }
    unfinished_ += assigned.size();
    unassigned_.reset();
    if (!assigned.empty()) consumer_.assign(assigned);
  }

  /// It also shows whether the brokers are back, and tells librdkafka the leaders, without which a first fetch is late.
  void lookForPartitions() {
    try {
      take(consumer_.partitions(RD_KAFKA_OFFSET_BEGINNING, false));
      outage_.end();
      nextLook_ = Clock::now() + options_.discoverEvery;
    } catch (const Unavailable& error) {
      nextLook_ = Clock::now() + outage_.note(error.what());
    }
  }

  Partitions::value_type* find(const rd_kafka_message_t& message) {
    if (message.rkt == nullptr) return nullptr;
    if (message.rkt == lastTopic_ && message.partition == last_->first.number) return last_;
    const auto found = partitions_.find({::rd_kafka_topic_name(message.rkt), message.partition});
    if (found == partitions_.end()) return nullptr;
    lastTopic_ = message.rkt;
    return last_ = &*found;
  }

  void handleError(const rd_kafka_message_t& message, const Partitions::value_type* entry) {
    const std::string reason = ::rd_kafka_message_errstr(&message);
    const std::string where = entry != nullptr ? entry->first.name() : options_.connection.brokers;
    if (message.err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
      failFatally(
          "Kafka no longer has offset {} of {}, so messages were deleted before they were read ({}). To go on "
          "without them, set the property auto.offset.reset=earliest",
          entry != nullptr ? *entry->second.next : message.offset, where, reason);
    }
    // librdkafka would go on after the messages that it cannot read.
    if (message.err == RD_KAFKA_RESP_ERR__BAD_COMPRESSION || message.err == RD_KAFKA_RESP_ERR__BAD_MSG ||
        message.err == RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED || message.err == RD_KAFKA_RESP_ERR__FATAL) {
      millrace::fail("cannot read Kafka's {}: {}", where, reason);
    }
    nextLook_ = Clock::now() + 2s + outage_.note(fmt::format("Kafka's {}: {}", where, reason));
  }

  void handle(const rd_kafka_message_t& message) {
    Partitions::value_type* const entry = find(message);
    const bool isEnd = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
    if (message.err != RD_KAFKA_RESP_ERR_NO_ERROR && !isEnd) return handleError(message, entry);
    if (entry == nullptr || !entry->second.clock) return;
    auto& [partition, progress] = *entry;
    progress.isAtEnd = isEnd;
    progress.clock->setCaughtUp(isEnd);
    progress.clock->select();
    if (!isEnd && message.offset < progress.end) emit(partition, message);
    *progress.next = std::min(message.offset + (isEnd ? 0 : 1), progress.end);
    if (*progress.next < progress.end) return;
    progress.clock.reset();
    --unfinished_;
    consumer_.setPaused(partition, true);
  }

  /// Pauses the partitions that are far ahead in event time. While the brokers are away, none is known to be idle.
  void align() {
    for (auto& [partition, progress] : partitions_) {
      if (!progress.clock) continue;
      const bool isAhead = progress.clock->isAhead();
      if (std::exchange(progress.isPaused, isAhead) != isAhead) consumer_.setPaused(partition, isAhead);
      progress.clock->setCaughtUp(progress.isAtEnd && !isAhead && !outage_.isOn());
    }
    nextAlignment_ = coarseNow() + 20ms;
  }

  void emit(const KafkaPartition& partition, const rd_kafka_message_t& message) {
    const auto viewOrNull = [](const void* bytes, std::size_t size) {
      return bytes != nullptr ? viewOf(std::string_view(static_cast<const char*>(bytes), size)) : detail::ValueView();
    };
    std::array<detail::ValueView, 5> metadata;
    if (options_.metadata) {
      const std::int64_t millis = ::rd_kafka_message_timestamp(&message, nullptr);
      metadata = {viewOrNull(message.key, message.key_len), viewOf(partition.topic), viewOf(partition.number),
                  viewOf(message.offset), millis < 0 ? detail::ValueView() : viewOf(Timestamp(millis * 1ms))};
    }
    const auto more = std::span(metadata).first(options_.metadata ? metadata.size() : 0);
    if (message.payload == nullptr) return emitter_.emitNulls(decoder_->values().size(), more);
    emitter_.emit(*decoder_, viewOrNull(message.payload, message.len).bytes(), more,
                  [&] { return RecordEmitter::Place{partition.name(), "offset", message.offset}; });
  }

  const Options& options_;
  TaskContext& task_;
  SplitPositions& offsets_;
  KafkaConsumer consumer_;
  Outage outage_;
  RecordEmitter emitter_;
  const std::unique_ptr<Decoder> decoder_;

  /// Of the partitions that there were when the run began.
  std::map<KafkaPartition, std::pair<std::int64_t, std::int64_t>> bounds_;
  /// Holds the watermark back until the task knows its partitions.
  std::unique_ptr<SplitClock> unassigned_ = task_.openSplit();
  Time nextAlignment_;
  Partitions partitions_;
  std::size_t unfinished_ = 0;
  const rd_kafka_topic_t* lastTopic_ = nullptr;
  Partitions::value_type* last_ = nullptr;
  std::map<std::uint64_t, KafkaOffsets> checkpoints_;
  Time nextLook_;
  /// The bytes since it was last without messages for a while.
  std::size_t backlog_ = 0;
  bool wasDry_ = false;
};

void KafkaInput::Options::declare(OptionDeclarer& options) {
  connection.declare(options);
  options.require("topics", topics, "the topics to read");
  records.declare(options);
  options.add("metadata", metadata, "add each message's key, topic, partition, offset and time as fields");
  options.add("start", start, "where a new run starts: earliest, latest, committed, or a time");
  options.add("until-end", untilEnd, "end at the offsets that the partitions have when the run begins");
  options.add("group", group, "the group that gets the offsets; by default millrace-TOPOLOGY");
  options.add("discover-every", discoverEvery, "how often to look for new partitions");
}

KafkaInput::KafkaInput(Options options) : options_(std::move(options)) {}
KafkaInput::~KafkaInput() = default;

void KafkaInput::resolveOptions() {
  checkKafkaOptions(options_.connection, options_.topics);
  if (options_.connection.properties.contains("enable.auto.commit"))
    millrace::fail("the property enable.auto.commit cannot be set: offsets are committed after each checkpoint");
  if (options_.discoverEvery < 100ms) millrace::fail("the option 'discover-every' must be at least 100ms");
  startTimeOf(options_);
  resolveStreamOptions(options_.records);
}

void KafkaInput::declareOutputFields(FieldsDeclarer& declarer) {
  const std::vector<std::string> metadata{"kafka_key", "kafka_topic", "kafka_partition", "kafka_offset", "kafka_time"};
  declareRecordStreams(declarer, options_.records, options_.metadata ? metadata : std::vector<std::string>());
}

void KafkaInput::declareState(StateDeclarer& state) {
  state.positions("offsets", offsets_);
  if (options_.untilEnd) state.bounded();
}

std::string KafkaInput::discover(const Config& /*config*/) {
  KafkaConsumer consumer(options_, context());
  std::string bounds;
  Outage(context()).retry([&] { bounds = findBounds(options_, consumer, context().logger()); });
  return bounds;
}

void KafkaInput::start(const Config& /*config*/, StreamChannel& out) {
  reading_ = std::make_unique<Reading>(options_, context(), out, offsets_);
}

void KafkaInput::nextTuple() {
  if (!reading_->pump()) channel().emitEnd();
}

void KafkaInput::beforeCheckpoint(std::uint64_t checkpoint) { reading_->remember(checkpoint); }
void KafkaInput::afterCheckpoint(std::uint64_t checkpoint) { reading_->commit(checkpoint); }
void KafkaInput::close() { reading_.reset(); }

}  // namespace millrace
