// The commands that take a topology as a file: YAML, a program or a package.
#include <elf.h>
#include <sys/wait.h>

#include <iostream>

#include "base/fail.h"
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/package_file.h"
#include "client/narrator.h"
#include "client/package.h"
#include "launch/errand.h"
#include "storage/scratch_directory.h"

namespace millrace::cli {
namespace {

/// How to start the program for a file with its flags.
SpawnOptions programFor(const std::vector<std::string>& words, const Errand& errand) {
  const fs::path file = words.front();
  if (!fs::is_regular_file(file)) fail("'{}' {}", file.string(), fs::exists(file) ? "is not a file" : "does not exist");
  SpawnOptions program{words, {{Errand::kVariable, errand.text()}}, {0, 1, 2}};
  const std::string head = File(file, O_RDONLY).readAt(0, 4);
  if (head == kPackageMagic) {
    if (errand.kind == Errand::Kind::ListFiles) fail("'{}' is a package already", file.string());
    const UnpackedPackage package = unpack(file);
    program.command.front() = package.program;
    program.environment["LD_LIBRARY_PATH"] = libraryPathOf(package.directory);
  } else if (head == ELFMAG) {
    const std::string contents = readFile(file);
    if (contents.find("TopologySubmitter6submit") == std::string::npos &&
        contents.find("millraceUnits") != std::string::npos)
      fail("'{}' is a plugin; name it under 'plugins' in a YAML file", file.string());
    if (contents.find("libmillrace") == std::string::npos) fail("'{}' is no Millrace topology", file.string());
  } else {
    program.command.insert(program.command.begin(), thisExecutable().parent_path() / "millrace-yaml");
  }
  return program;
}

[[noreturn]] void execute(const Arguments& arguments, Errand::Kind errand) {
  const SpawnOptions program = programFor(arguments.words, {errand});
  executeInstead(program.command, program.environment);
}

}  // namespace

int runFile(const Arguments& arguments) { execute(arguments, Errand::Kind::Run); }
int submitFile(const Arguments& arguments) { execute(arguments, Errand::Kind::Submit); }
int showGraph(const Arguments& arguments) {
  execute(arguments, arguments.dot ? Errand::Kind::Dot : Errand::Kind::Graph);
}

int upgradeTopology(const Arguments& arguments) {
  pb::Request request;
  request.set_get_submission(arguments.words[0]);
  const pb::Submission running = MasterClient(arguments.cluster).call(request).submission();
  std::vector<std::string> words(arguments.words.begin() + 1, arguments.words.end());
  words.front() = fs::absolute(words.front());
  const bool keepsFlags = words.size() == 1;
  if (keepsFlags) words.insert(words.end(), running.arguments().begin(), running.arguments().end());
  Errand errand{Errand::Kind::Upgrade, running.run_id()};
  for (const std::string& unit : arguments.dropped) errand.subject += '\n' + unit;
  SpawnOptions program = programFor(words, errand);
  if (arguments.cluster.addressFile().empty())
    program.environment["MILLRACE_MASTER"] = toString(arguments.cluster.addresses());
  program.environment["MILLRACE_KEY_FILE"] = fs::absolute(arguments.cluster.keyPath());
  program.environment["MILLRACE_HOME"] = millraceHome();
  // Relative paths mean what they meant then.
  std::error_code unseen;
  if (keepsFlags) fs::current_path(running.directory(), unseen);
  executeInstead(program.command, program.environment);
}

int pack(const Arguments& arguments) {
  const fs::path file = arguments.words.front();
  const fs::path target = arguments.target.empty() ? file.stem() += ".millrace" : fs::path(arguments.target);
  if (fs::exists(target) && (!fs::is_regular_file(target) || File(target, O_RDONLY).readAt(0, 4) != kPackageMagic))
    fail("'{}' is there already, and is no package", target.string());
  const ScratchDirectory scratch;
  const Errand errand{Errand::Kind::ListFiles, scratch.path() / "listing"};
  const SpawnOptions program = programFor(arguments.words, errand);
  int status = 0;
  const pid_t pid = spawn(program);
  TEMP_FAILURE_RETRY(::waitpid(pid, &status, 0));
  pb::PackageListing listing;
  if (WIFEXITED(status) && WEXITSTATUS(status) == exit_status::kUsage) return exit_status::kUsage;
  if (!fs::exists(errand.subject) || !listing.ParseFromString(readFile(errand.subject)))
    fail("'{}' {} before it reached TopologySubmitter::submit", file.string(), describeExit(status));
  // It names itself as /proc/self/exe.
  listing.set_sources(0, program.command.front());
  writePackageFile(listing, target);
  std::cout << fmt::format("Packed {} into {} ({} bytes)\n", counted(listing.sources().size(), "file"), target.string(),
                           abbreviate(static_cast<double>(fs::file_size(target))));
  return exit_status::kSuccess;
}

}  // namespace millrace::cli
