#include "runtime/flusher.h"

#include <pthread.h>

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
  constexpr Duration kPeriod = 1ms;
  ::pthread_setname_np(::pthread_self(), "flusher");
  std::vector<BatchWriter*> visiting;
  std::vector<bool> hadUnsent;
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !watched_.empty(); });
    if (stopping_) return;
    visiting.swap(watched_);
    lock.unlock();
    std::this_thread::sleep_for(kPeriod);
    hadUnsent.clear();
    for (BatchWriter* writer : visiting) hadUnsent.push_back(writer->flushIfStale());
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
