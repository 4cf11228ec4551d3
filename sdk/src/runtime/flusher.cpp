#include "runtime/flusher.h"

#include <pthread.h>

#include <algorithm>

#include "runtime/outbox.h"

namespace millrace {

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
  if (watched_.size() == 1) changed_.notify_one();
}

void Flusher::run() {
  constexpr Duration kShortestPeriod = 1ms;

  constexpr Duration kRestPerBatch = 100us;
  Duration period = kShortestPeriod;
  ::pthread_setname_np(::pthread_self(), "flusher");
  std::vector<BatchWriter*> visiting;
  std::vector<bool> hadUnsent;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !watched_.empty(); });
    visiting.swap(watched_);
    if (changed_.wait_for(lock, period, [this] { return stopping_; })) return;
    lock.unlock();
    hadUnsent.clear();
    period = kShortestPeriod;
    for (BatchWriter* writer : visiting) {
      const BatchWriter::Visit visit = writer->flushIfStale();
      hadUnsent.push_back(visit != BatchWriter::Visit::Empty);
      period =
          std::min(period + (visit == BatchWriter::Visit::Sent ? kRestPerBatch : kRestPerBatch / 50), longestPeriod_);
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
