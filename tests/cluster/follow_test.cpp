#include <csignal>

#include "tests/support/rows.h"

namespace millrace::test {
namespace {

class Follow : public Everywhere {
 protected:
  Follow() { writeFile(log_, ""); }

  void begin(const std::string& path, const Command& flags = {}) {
    run_ = start(Command{"convert_files", "--in-path", path, "--in-follow", "--out-directory", dir_ / "out",
                         "--state-dir", dir_ / "state", "-Dmillrace.checkpoint-ms=50"} +
                 flags);
  }
  /// Returns its log.
  std::string stop() {
    run_->signal(SIGINT);
    const Outcome outcome = run_->wait();
    EXPECT_EQ(outcome.status, 130) << outcome.err;
    return outcome.err;
  }
  void awaitRows(std::size_t count) { awaitLines(dir_ / "out", count); }
  void expectRows(int count) { EXPECT_EQ(readParts(dir_ / "out"), sorted(linesOf(rows(0, count)))); }

  const std::string log_ = dir_ / "logs/app.log";
  std::unique_ptr<Child> run_;
};
MILLRACE_RUN_EVERYWHERE(Follow);

TEST_P(Follow, HalfALineIsEmittedOnceWhole) {
  append(log_, "row 0\nro");
  begin(log_);
  awaitRows(1);
  append(log_, "w 1\r\nrow");
  awaitRows(2);
  stop();
  append(log_, " 2\n");
  begin(log_);
  awaitRows(3);
  stop();
  expectRows(3);
}

TEST_P(Follow, RenameLosesNothingAlsoWhileItIsDown) {
  writeFile(log_ + ".7", "from before the run\n");
  fs::last_write_time(log_ + ".7", fs::last_write_time(log_) - 1h);
  append(log_, rows(0, 10));
  begin(log_);
  awaitRows(10);
  fs::rename(log_, log_ + ".1");
  append(log_, rows(10, 20));
  awaitRows(20);
  // Its writer has not been told yet.
  append(log_ + ".1", rows(20, 30));
  awaitRows(30);
  stop();

  append(log_, rows(30, 40));
  shell(fmt::format("f={}; mv $f.1 $f.4; mv $f $f.3; gzip $f.3", log_));
  append(log_ + ".2", rows(40, 50));
  append(log_ + ".1", rows(50, 60));
  append(log_, rows(60, 70));
  begin(log_);
  awaitRows(70);
  stop();
  expectRows(70);
}

TEST_P(Follow, DatesBeforeTheExtensionAreRotationsToo) {
  append(log_, rows(0, 10));
  begin(log_);
  awaitRows(10);
  stop();
  append(log_, rows(10, 20));
  fs::rename(log_, dir_ / "logs/app-2024-01-01.log");
  writeFile(dir_ / "logs/app-2024-01-02.log", rows(20, 30));
  append(log_, rows(30, 40));
  begin(log_);
  awaitRows(40);
  shell(fmt::format("cd {}; gzip app-2024-01-01.log; echo row 40 | gzip >app-2024-01-03.log.gz", dir_ / "logs"));
  awaitRows(41);
  append(log_, rows(41, 42));
  awaitRows(42);
  stop();
  expectRows(42);
}

TEST_P(Follow, NewFileThatBeginsLikeADeletedOneIsReadWhole) {
  writeFile(dir_ / "logs/batch.1", "same\nsame\n");
  begin(dir_ / "logs");
  awaitRows(2);
  fs::remove(dir_ / "logs/batch.1");
  append(log_, "other\n");
  awaitRows(3);
  writeFile(dir_ / "logs/batch.2", "same\nsame\nmore\n");
  awaitRows(6);
}

TEST_P(Follow, TruncationIsReportedAndReadingGoesOn) {
  append(log_, rows(0, 10));
  begin(log_);
  awaitRows(10);
  writeFile(log_, rows(10, 12));
  awaitRows(12);
  EXPECT_THAT(stop(), HasSubstr("app.log' was truncated"));
  // It has grown past where it was read to, so its size does not tell.
  writeFile(log_, rows(12, 40));
  begin(log_);
  awaitRows(40);
  EXPECT_THAT(stop(), HasSubstr("app.log' was truncated"));
  expectRows(40);
}

TEST_P(Follow, DirectoryTakesNewFilesButNotCopiesOfOldOnes) {
  append(log_, rows(0, 10));
  begin(dir_ / "logs");
  awaitRows(10);
  append(log_, rows(10, 20));
  shell(fmt::format("f={}; cp $f $f.1; : >$f", log_));
  append(log_, rows(20, 30));
  writeFile(dir_ / "logs/deep/new.log", rows(30, 40));
  awaitRows(40);
  shell(fmt::format("f={}; mv $f.1 $f.2; gzip $f.2; printf 'row 40\\n' | gzip >$f-other.gz", log_));
  awaitRows(41);
  append(log_, rows(41, 42));
  awaitRows(42);
  stop();
  expectRows(42);
}

TEST_P(Follow, TableKeepsItsHeaderAcrossRestartsAndRotation) {
  append(log_, "n;Text\n1;row 0\n2;\"row");
  const Command flags{"--in-format", "csv", "--in-columns", "text", "--in-complete-after", "1h"};
  begin(log_, flags);
  awaitRows(1);
  stop();
  append(log_, " 1\"\n3;row 2");
  begin(log_, flags);
  awaitRows(2);
  fs::remove(log_);
  append(log_, "text,n\nrow 3,4\n");
  awaitRows(4);
  stop();
  expectRows(4);
}

}  // namespace
}  // namespace millrace::test
