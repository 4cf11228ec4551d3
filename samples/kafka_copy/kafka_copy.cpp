#include <millrace/kafka.h>
#include <millrace/millrace.h>

#include <string>

using namespace millrace;

int main(int argc, char** argv) {
  KafkaConnection connection;
  KafkaInput::Options input;
  std::string from;
  std::string to;
  int tasks = 2;
  CommandLine flags("Copies records to or from Kafka. Each end is kafka:TOPIC, or else a path.");
  flags.addOptions(connection)
      .addOptions(input.records)
      .require("from", from, "a topic, or a file, a directory or a glob")
      .require("to", to, "a topic, or a directory")
      .add("start", input.start, "where to start in a topic: earliest, latest, committed, or a time")
      .add("until-end", input.untilEnd, "stop at what is the end of the topic now")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .parse(argc, argv);

  const std::string kafka = "kafka:";
  const WriteOptions format{input.records.format};
  TopologyBuilder builder(Mode::Local, "kafka_copy");
  if (from.starts_with(kafka)) {
    input.connection = connection;
    input.topics = {from.substr(kafka.size())};
    builder.setInput<KafkaInput>("in", tasks, input);
  } else {
    builder.setInput<FileInput>("in", tasks, FileInput::Options{from, input.records});
  }
  UnitDefinition& out =
      to.starts_with(kafka)
          ? builder.setOutput<KafkaOutput>("out", tasks,
                                           KafkaOutput::Options{connection, to.substr(kafka.size()), format})
          : builder.setOutput<FileOutput>("out", tasks, FileOutput::Options{.directory = to, .records = format});
  out.localOrShuffleGrouping("in");
  return TopologySubmitter::submit(builder, flags);
}
