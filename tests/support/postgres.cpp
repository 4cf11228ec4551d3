#include "tests/support/postgres.h"

#include <unistd.h>

#include <csignal>

#include "base/fail.h"
#include "tests/support/rows.h"

namespace millrace::test {

Postgres::Postgres()
    : programs_(
          linesOf(shell("dirname $(ls /usr/lib/postgresql/*/bin/initdb 2>/dev/null || command -v initdb)")).at(0)) {
  writeFile(dir_ / "password", kPassword);
  if (::geteuid() == 0) shell("chown -R nobody " + dir_.path().string());
  const Outcome made =
      Child(program("initdb") + Command{"-D", dir_ / "data", "-U", "tester", "-A", "scram-sha-256", "--pwfile",
                                        dir_ / "password", "-E", "UTF8", "--locale", "C", "--no-sync"})
          .wait();
  if (made.status != 0) fail("initdb failed: {}", made.err);
  start();
}

Postgres::~Postgres() {
  if (server_) stop();
}

Command Postgres::program(const std::string& name) const {
  // It refuses to run as root.
  const Command asNobody{"/usr/bin/setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "--pdeathsig=QUIT"};
  return (::geteuid() == 0 ? asNobody : Command()) + Command{programs_ + "/" + name};
}

void Postgres::start() {
  server_ = std::make_unique<Child>(program("postgres") + Command{"-D", dir_ / "data", "-k", dir_.path(), "-c",
                                                                  "listen_addresses=", "-c", "fsync=off"});
  server_->awaitErr("ready to accept connections");
}

void Postgres::stop() {
  server_->signal(SIGQUIT);
  server_->wait();
  server_.reset();
}

std::string Postgres::connection(const std::string& password) const {
  return fmt::format("host={} user=tester dbname=postgres password={}", dir_.path().string(), password);
}

std::string Postgres::query(const std::string& sql) const {
  const Outcome outcome =
      Child({programs_ + "/psql", "-XAtq", connection() + " client_encoding=UTF8", "-c", sql}, {{"PGTZ", "UTC"}})
          .wait();
  if (outcome.status != 0) fail("psql failed: {}", outcome.err);
  return outcome.out;
}

}  // namespace millrace::test
