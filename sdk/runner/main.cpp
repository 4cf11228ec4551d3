// The one program for all topologies in YAML. `millrace` starts it, and it travels in their packages.
#include <millrace/topology_submitter.h>
#include <sys/mman.h>

#include "base/fail.h"
#include "base/log.h"
#include "base/process.h"
#include "client/narrator.h"
#include "client/package.h"
#include "launch/errand.h"
#include "launch/runners.h"
#include "yaml/topology_file.h"

namespace millrace::yaml {
namespace {

int run(std::vector<const char*> words) {
  const fs::path resources = thisExecutable().parent_path().parent_path() / kResourceFolder;
  const std::string variablesName = fmt::format("{}variables", kOwnResources);
  const bool isPacked = isSlavesWorker() || unpackedPackage();
  const bool packs = Errand::current().kind == Errand::Kind::ListFiles;
  if (!isPacked && (words.size() < 2 || words[1][0] == '-')) fail("use 'millrace run FILE' or 'millrace submit FILE'");
  const fs::path path = isPacked ? listDirectory(resources / TopologyFile::packedDirectory()).at(0) : words[1];
  if (!isPacked) words.erase(words.begin() + 1);
  words[0] = "millrace run|submit FILE";
  CommandLine flags;
  flags.parse(static_cast<int>(words.size()), words.data());

  using Purpose = TopologyFile::Purpose;
  TopologyFile file(path, isSlavesWorker() ? Variables(readFile(resources / variablesName)) : Variables(),
                    isPacked ? Purpose::RunFromPackage
                    : packs  ? Purpose::Pack
                             : Purpose::Run);
  TopologyBuilder& builder = file.read();
  try {
    if (packs && file.isWhole()) makePlan(builder, {});
  } catch (const Error& error) {
    // Its data may be only where it is going to run.
    logging::tell(fmt::format("warning: as things are here, {}", error.what()));
  }
  // The workers get the values as a resource.
  const Descriptor values(::memfd_create("variables", MFD_CLOEXEC));
  const std::string valuesPath = fmt::format("/proc/self/fd/{}", values.get());
  File(valuesPath, O_WRONLY).write(file.variables().saved());
  if (!packs) builder.addResource(valuesPath, variablesName);
  return TopologySubmitter::submit(builder, flags);
}

}  // namespace
}  // namespace millrace::yaml

int main(int argc, char** argv) {
  try {
    return millrace::yaml::run({argv, argv + argc});
  } catch (const std::exception& error) {
    millrace::logging::tell(error.what());
    return millrace::exit_status::kUsage;
  }
}
