#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace millrace {

class BatchWriter;

/// Sends the tuples of a task that emitted and then went to sleep in its own code. It runs only while there are any.
class Flusher {
 public:
  Flusher();
  /// Must come before the watched writers are destroyed.
  ~Flusher();

  void watch(BatchWriter& writer);

 private:
  void run();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<BatchWriter*> watched_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace millrace
