#pragma once

#include <memory>
#include <string>

#include "tests/support/child.h"

namespace millrace::test {

/// A real server of the test's own, which listens only on a socket in its directory.
class Postgres {
 public:
  static constexpr const char* kPassword = "s3cret-Word";

  Postgres();
  ~Postgres();

  void start();
  /// As a crash would.
  void stop();

  std::string connection(const std::string& password = kPassword) const;
  /// What `psql` prints, with `|` between values.
  std::string query(const std::string& sql) const;

 private:
  Command program(const std::string& name) const;

  TempDir dir_;
  std::string programs_;
  std::unique_ptr<Child> server_;
};

}  // namespace millrace::test
