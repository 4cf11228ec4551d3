#include <fmt/core.h>

#include "base/sha256.h"
#include "client/package.h"
#include "tests/support/cluster.h"
#include "tests/support/rows.h"

namespace millrace::test {
namespace {

class PackageFiles : public ::testing::Test {
 protected:
  Outcome millrace(const Command& arguments, Variables variables = {}) const {
    variables.merge(cluster_.variables());
    return Child(Command{"millrace"} + arguments, variables).wait();
  }

  /// A package whose manifest and archive name one file `path`, made by `tar` from what `prepare` puts in its place.
  Outcome runCrafted(const std::string& path, const std::string& prepare, std::uint32_t format = kPackageFormat) const {
    writeFile(dir_ / "text", "text");
    pb::Package package;
    package.set_format_version(format);
    pb::PackageFile& file = *package.add_files();
    file.set_path(path);
    file.set_size(4);
    file.set_sha256(sha256OfFile(dir_ / "text"));
    writeFile(dir_ / kManifest, package.SerializeAsString());
    shell(fmt::format("cd {} && rm -f entry && {} && tar --zstd -Pcf crafted --transform 's|^entry$|{}|' {} entry",
                      dir_.path().string(), prepare, path, kManifest));
    return millrace({"run", dir_ / "crafted"});
  }

  TempDir dir_;
  Cluster cluster_;
};

TEST_F(PackageFiles, OfYamlRunWithoutTheirSourcesAndUploadNothingTwice) {
  makeDirectories(dir_ / "source/code/bolts");
  fs::copy_file(fs::path(programPath("millrace")).parent_path() / "../lib/libstarter_units.so",
                dir_ / "source/units.so");
  fs::copy_file(MILLRACE_SOURCE "/tests/topologies/client.py", dir_ / "source/code/bolts/\xC3\xA9.py");
  writeFile(dir_ / "source/job.yaml", R"(
plugins: units.so
resources: code
units:
  text: {type: sentences, options: {sentences: ${TEXT}}}
  split: {type: shell-output, options: {command: python3 code/bolts/é.py, fields: word}}
  count: {type: count, parallelism: ${TASKS}}
  print: {type: print}
streams: [{from: text, to: split, grouping: shuffle}, {from: split, to: count, keys: word}, {from: count, to: print, grouping: shuffle}]
)");
  for (const char* name : {"job.millrace", "again.millrace"}) {
    const Outcome packed = millrace({"pack", "-o", dir_ / name, dir_ / "source/job.yaml"});
    ASSERT_EQ(packed.status, 0) << packed.err;
  }
  EXPECT_TRUE(readFile(dir_ / "job.millrace") == readFile(dir_ / "again.millrace"));
  EXPECT_THAT(shell("tar -tf " + dir_ / "job.millrace"), AllOf(HasSubstr("multilang"), Not(HasSubstr("kafka"))));
  discard(dir_ / "source");
  std::vector<bool> uploads;
  for (const char* command : {"run", "submit", "submit"}) {
    const Outcome outcome =
        millrace({command, "--name", "words", dir_ / "job.millrace"}, {{"TEXT", "a,b a,b"}, {"TASKS", "3"}});
    EXPECT_EQ(outcome.out, "{\"word\":\"a,b\",\"count\":2}\n") << outcome.err;
    uploads.push_back(outcome.err.find("uploaded") != std::string::npos);
  }
  EXPECT_THAT(uploads, ElementsAre(false, true, false));
  EXPECT_EQ(cluster_.status("words").state(), "finished");
  EXPECT_THAT(millrace({"submit", dir_ / "job.millrace"}).err, HasSubstr("job.yaml:5: the variable TEXT is not set"));
}

TEST_F(PackageFiles, OfAProgramTakeItsFlagsAtSubmit) {
  fs::copy_file(programPath("wordcount"), dir_ / "count");
  ASSERT_EQ(millrace({"pack", dir_ / "count", "--to", dir_ / "package"}).status, 0);
  discard(dir_ / "count");
  writeFile(dir_ / "in.txt", "a b a\n");
  const Command flags{dir_ / "package", "--input", dir_ / "in.txt", "--output", dir_ / "out"};
  EXPECT_THAT(millrace(Command{"graph"} + flags).out, HasSubstr("-> count by fields (word)"));
  EXPECT_FALSE(fs::exists(dir_ / "out"));
  ASSERT_EQ(millrace(Command{"submit"} + flags).status, 0);
  EXPECT_EQ(cluster_.status("wordcount").state(), "finished");
  EXPECT_THAT(readParts(dir_ / "out"), ElementsAre("a\t2", "b\t1"));
  EXPECT_THAT(millrace({"pack", programPath("wordcount"), "-o", dir_ / "in.txt"}).err, HasSubstr("is no package"));
  EXPECT_THAT(millrace({"pack", "/bin/true", "-o", dir_ / "other"}).err, HasSubstr("is no Millrace topology"));

  const std::string whole = readFile(dir_ / "package");
  writeFile(dir_ / "package", whole.substr(0, whole.size() / 2));
  EXPECT_THAT(millrace(Command{"submit"} + flags).err, HasSubstr("is damaged"));
}

TEST_F(PackageFiles, UnpackingWritesNothingOutsideItsFolder) {
  for (const std::string& path : {std::string("../../escaped"), dir_ / "escaped"})
    EXPECT_THAT(runCrafted(path, "cp text entry").err, HasSubstr("is invalid")) << path;
  EXPECT_THAT(runCrafted("bin/app", "ln -s " + dir_ / "escaped" + " entry").err,
              HasSubstr("it lacks the file 'bin/app'"));
  EXPECT_THAT(runCrafted("bin/app", "printf TEXT >entry").err, HasSubstr("does not match its SHA-256"));
  EXPECT_THAT(runCrafted("bin/app", "cp text entry", 2).err, HasSubstr("has format 2"));
  EXPECT_FALSE(fs::exists(dir_ / "escaped") || fs::exists(cluster_.home() / "escaped"));
  EXPECT_THAT(listDirectory(cluster_.home() / "unpacked"), IsEmpty());
}

}  // namespace
}  // namespace millrace::test
