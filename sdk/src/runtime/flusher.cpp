#include "runtime/flusher.h"

#include <pthread.h>

#include <algorithm>

#include "base/clock.h"
#include "runtime/outbox.h"

namespace millrace {

Flusher::Flusher() : thread_([this] { run(); }) {}

Flusher::~Flusher() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Flusher::watch(BatchWriter& writer) {
  const std::lock_guard lock(mutex_);
  writer.watched = true;
  if (std::exchange(writer.listed_, true)) return;
  watched_.push_back(&writer);
  changed_.notify_one();
}

void Flusher::run() {
  // Each batch wakes a thread or two, so the more that it has just sent, the longer it lets the next ones fill.
  constexpr Duration kShortestPeriod = 1ms;
  constexpr Duration kLongestPeriod = 200ms;
  constexpr Duration kRestPerBatch = 100us;
  Duration period = kShortestPeriod;
  ::pthread_setname_np(::pthread_self(), "flusher");
  std::vector<BatchWriter*> visiting;
  std::vector<bool> hadUnsent;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !watched_.empty(); });
    if (stopping_) return;
    visiting.swap(watched_);
    lock.unlock();
    std::this_thread::sleep_for(period);
    hadUnsent.clear();
    period = kShortestPeriod;
    for (BatchWriter* writer : visiting) {
      const BatchWriter::Visit visit = writer->flushIfStale();
      hadUnsent.push_back(visit != BatchWriter::Visit::Empty);
      period =
          std::min(period + (visit == BatchWriter::Visit::Sent ? kRestPerBatch : kRestPerBatch / 50), kLongestPeriod);
    }
    lock.lock();
    // A quiet writer is given up in two steps, a period apart. An `emit` that still saw it watched has published by
    // then, and a later one asks again; so `emit` needs no fence.
    for (std::size_t i = 0; i < visiting.size(); ++i) {
      BatchWriter& writer = *visiting[i];
      writer.listed_ = hadUnsent[i] || writer.watched.exchange(false);
      if (writer.listed_) watched_.push_back(&writer);
    }
    visiting.clear();
  }
}

}  // namespace millrace
