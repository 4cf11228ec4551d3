#pragma once

#include <deque>
#include <future>
#include <mutex>

#include "base/descriptor.h"
#include "cache/public_cache.h"
#include "control/monitor.h"
#include "web/server.h"

namespace millrace {

/// Stands in for the master behind the dashboard of a local run.
class LocalDashboard {
 public:
  /// It signals `wakeup` when there is something to `serve`.
  LocalDashboard(std::string runId, MemoryCache& cache, const Wakeup& wakeup);
  LocalDashboard(const LocalDashboard&) = delete;
  ~LocalDashboard();

  std::string link() const { return web::linkOf(server_->access()); }
  /// On the run's thread.
  void serve(Lifecycle& run, Monitor& monitor);
  /// For any thread.
  void keepLog(bool isError, std::string_view unit, std::string_view lines);

 private:
  struct Question {
    pb::Request request;
    std::promise<pb::Reply> reply;
  };

  pb::Reply ask(pb::Request request);
  pb::Reply answer(const pb::Request& request, Lifecycle& run, Monitor& monitor);
  void readLog(std::uint64_t next, pb::Reply& reply);

  const std::string runId_;
  const std::int64_t startedUnixMs_ = unixMillis();
  MemoryCache& cache_;
  const Wakeup& wakeup_;
  std::mutex mutex_;
  bool isClosed_ = false;
  std::deque<Question> questions_;
  std::deque<pb::OutputEntry> log_;
  std::size_t logBytes_ = 0;
  std::uint64_t logEnd_ = 0;
  std::unique_ptr<web::Server> server_;
};

}  // namespace millrace
