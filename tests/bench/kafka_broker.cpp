#include <unistd.h>

#include <iostream>

#include "tests/support/mock_kafka.h"

// Serves the topics `in` and `out` until it is killed, with enough partitions for the mock to keep 200 MB of each.
int main() {
  millrace::test::MockKafka kafka;
  for (const char* topic : {"in", "out"}) kafka.createTopic(topic, 64);
  std::cout << kafka.brokers() << '\n' << std::flush;
  ::pause();
}
