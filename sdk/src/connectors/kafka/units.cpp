#include <millrace/kafka.h>
#include <millrace/plugin.h>

namespace millrace {

MILLRACE_UNIT(KafkaInput, "kafka-input", "reads the messages of Kafka topics", KafkaInput::Options{});
MILLRACE_UNIT(KafkaOutput, "kafka-output", "sends each tuple to a Kafka topic, at least once", KafkaOutput::Options{});

}  // namespace millrace
