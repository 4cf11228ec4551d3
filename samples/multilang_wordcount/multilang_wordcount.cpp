#include <millrace/millrace.h>
#include <millrace/shell.h>

#include <chrono>
#include <string>
#include <vector>

#include "../wordcount/wordcount.h"

using namespace millrace;

int main(int argc, char** argv) {
  ShellOutput::Options split{.shell = {.fields = {"word"}}, .stateless = true};
  std::vector<std::string> resources;
  std::chrono::milliseconds tick{0};
  CommandLine flags("Counts the words of text files, which a Storm bolt in any language splits into words.");
  flags.require("command", split.shell.command, "what starts the bolt; it gets a line, and emits its words")
      .add("resource", resources, "files or directories that travel with the topology; the bolt runs among them")
      .add("timeout", split.shell.timeout, "how long the bolt may be silent")
      .add("acks", split.acks, "wait for the bolt to ack each line")
      .add("tick", tick, "how often the bolt gets a tick tuple");
  return countWords<Count>(flags, argc, argv, [&](TopologyBuilder& builder, int tasks) -> UnitDefinition& {
    for (const std::string& path : resources) builder.addResource(path);
    UnitDefinition& unit = builder.setOutput<ShellOutput>("split", tasks, split);
    return tick.count() > 0 ? unit.tickEvery(tick) : unit;
  });
}
