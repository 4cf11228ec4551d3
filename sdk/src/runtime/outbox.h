#pragma once

#include <millrace/detail/route.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/buffer_pool.h"
#include "runtime/credit_ledger.h"
#include "runtime/exchange.h"

namespace millrace {

class Flusher;
class Outbox;

/// The sending end of the channel from one task to another. It sends a buffer in slices, as they fall due.
class alignas(64) BatchWriter : public detail::BatchCursor {
 public:
  BatchWriter(Outbox& outbox, TaskId sender, TaskId receiver) : outbox_(outbox), sender_(sender), receiver_(receiver) {}

  /// For the flusher: sends what has waited since its last visit. Returns whether anything was unsent.
  bool flushIfStale();

 private:
  friend class Outbox;
  friend class Flusher;
  friend struct detail::BatchCursor;

  char* makeRoomFor(std::size_t size);
  /// Sends what is in the old buffer. The new one may be null.
  void replaceBuffer(std::shared_ptr<char> buffer, std::size_t capacity);
  std::uint64_t bytesWritten() const;
  /// Needs the outbox's `sendMutex_`.
  void sendPublished();

  Outbox& outbox_;
  const TaskId sender_;
  const TaskId receiver_;
  std::atomic<std::uint64_t> creditLimit_{CreditLedger::kReserve};

  // Changed only by the task's thread, under the outbox's `sendMutex_`.
  std::shared_ptr<char> buffer_;
  char* bufferEnd_ = nullptr;
  std::uint64_t bytesBeforeBuffer_ = 0;

  // Guarded by the outbox's `sendMutex_`.
  char* unsent_ = nullptr;
  bool sentRecently_ = false;
  bool starved_ = false;

  // Guarded by the flusher's mutex.
  bool listed_ = false;
};

/// The outgoing channels of one chain.
class Outbox {
 public:
  /// Once `cancelled` is set, nothing is sent and nothing waits.
  Outbox(Exchange& exchange, Flusher& flusher, const std::atomic<bool>& cancelled)
      : exchange_(exchange), flusher_(flusher), cancelled_(cancelled) {}

  /// The channel's writer, made if need be. Only before `open`.
  BatchWriter& writer(TaskId sender, TaskId receiver);
  /// Chooses the batch size, which shrinks as the number of channels grows.
  void open();

  /// Is called with true before the chain waits for credit, and with false after.
  void onWaiting(std::function<void(bool)> listener) { onWaiting_ = std::move(listener); }

  // For the chain's thread.
  void flush();
  void sendEnd(TaskId sender);
  void sendBarrier(std::uint64_t checkpoint);

  // For any thread.
  void grant(TaskId sender, TaskId receiver, std::uint64_t limit);
  void noticeCancellation();
  bool isWaitingForCredit() const { return awaited_ != nullptr; }

 private:
  friend class BatchWriter;
  friend struct detail::BatchCursor;

  void sendMarker(BatchWriter& writer, Batch::Kind kind, std::uint64_t checkpoint);
  void waitForCredit(BatchWriter& writer);

  Exchange& exchange_;
  Flusher& flusher_;
  const std::atomic<bool>& cancelled_;
  std::map<std::pair<TaskId, TaskId>, BatchWriter> writers_;
  std::shared_ptr<BufferPool> pool_;
  std::function<void(bool)> onWaiting_;
  /// Keeps the slices of the task and of the flusher in order.
  std::mutex sendMutex_;
  std::mutex creditMutex_;
  std::condition_variable creditGranted_;
  std::atomic<const BatchWriter*> awaited_{nullptr};
};

}  // namespace millrace
