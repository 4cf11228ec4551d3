#pragma once

#include <millrace/detail/route.h>

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "runtime/buffer_pool.h"
#include "runtime/credit_ledger.h"
#include "runtime/exchange.h"

namespace millrace {

class Flusher;
struct Flushers;
class Outbox;

/// The sending end of the channel from one task to another. It sends a buffer in slices, as they fall due.
class alignas(64) BatchWriter : public detail::BatchCursor {
 public:
  BatchWriter(Outbox& outbox, TaskId sender, TaskId receiver) : outbox_(outbox), sender_(sender), receiver_(receiver) {}

  enum class Visit { Empty, Fresh, Sent };
  /// For the flusher: sends what has waited since its last visit.
  Visit flushIfStale();

 private:
  friend class Outbox;
  friend class Flusher;
  friend struct detail::BatchCursor;
  friend struct detail::Route;

  bool hasCredit() const { return bytesWritten() < creditLimit_; }
  void makeRoom(std::size_t size);
  /// Sends what is in the old buffer. The new one may be null.
  void replaceBuffer(std::shared_ptr<char> buffer, std::size_t capacity);
  std::uint64_t bytesWritten() const;
  /// Needs the outbox's `sendMutex_`.
  void sendPublished();

  Outbox& outbox_;
  const TaskId sender_;
  const TaskId receiver_;
  std::atomic<std::uint64_t> creditLimit_{CreditLedger::kReserve};
  std::atomic<bool> starved_{false};
  /// Until then, a shuffle does not wait for this channel. Only for the task's thread.
  Time laggingUntil_;

  // Changed only by the task's thread, under the outbox's `sendMutex_`.
  std::shared_ptr<char> buffer_;
  char* bufferEnd_ = nullptr;
  std::uint64_t bytesBeforeBuffer_ = 0;

  // Guarded by the outbox's `sendMutex_`.
  char* unsent_ = nullptr;
  bool sentRecently_ = false;

  // Guarded by the flusher's mutex.
  bool listed_ = false;
};

/// The outgoing channels of one chain.
class Outbox {
 public:
  enum class Credit {
    Strict,
    /// A callback may go a little past its credit, which must then be repaid before the next.
    Overdrawable,
    Unlimited,
  };

  /// Is called on the chain's thread.
  struct Listener {
    /// With true before the chain waits for credit, and with false after.
    virtual void onWaiting(bool isWaiting) = 0;
    virtual void onOverdraft() = 0;

   protected:
    ~Listener() = default;
  };

  /// Once `muted` is set, nothing is sent and nothing waits. `flushers` is null where tasks never sleep.
  Outbox(Exchange& exchange, Flushers* flushers, const std::atomic<bool>& muted, Listener& listener)
      : exchange_(exchange), flushers_(flushers), muted_(muted), listener_(listener) {}

  /// The channel's writer, made if need be. Only before `open`.
  BatchWriter& writer(TaskId sender, TaskId receiver);
  /// Chooses the batch size, which shrinks as the number of channels grows.
  void open(Credit credit);

  // For the chain's thread.
  void flush();
  /// The same for a task that has run dry. One with many channels that does so often leaves some of it to the flusher.
  void flushWhenDry();
  void sendEnd(TaskId sender);
  void sendBarrier(std::uint64_t checkpoint);
  /// Along the channels that `isWanted`, and returns their number.
  std::size_t sendMarker(Batch marker, const std::function<bool(TaskId sender, TaskId receiver)>& isWanted);
  std::size_t channels() const { return writers_.size(); }
  bool isOverdrawn();
  void awaitRepayment(Time deadline);

  // For any thread.
  void grant(TaskId sender, TaskId receiver, std::uint64_t limit);
  void noticeMuting();

 private:
  friend class BatchWriter;
  friend struct detail::BatchCursor;
  friend struct detail::Route;

  using Targets = std::span<detail::BatchCursor* const>;
  /// Returns the index of one of `targets` that has credit, or none at the `deadline`.
  std::optional<std::size_t> waitForCredit(Targets targets, std::optional<Time> deadline);
  /// Returns `wanted`, or the next target with credit if that one is lagging.
  std::size_t lean(Targets targets, std::size_t wanted);
  void obtainCredit(BatchWriter& writer);

  Exchange& exchange_;
  Flushers* flushers_;
  Flusher* flusher_ = nullptr;
  const std::atomic<bool>& muted_;
  Listener& listener_;
  Credit credit_ = Credit::Strict;
  std::vector<detail::BatchCursor*> overdrawn_;
  std::map<std::pair<TaskId, TaskId>, BatchWriter> writers_;
  std::shared_ptr<BufferPool> pool_;
  Time nextFlush_;
  /// Keeps the slices of the task and of the flusher in order.
  std::mutex sendMutex_;
  std::mutex creditMutex_;
  std::condition_variable creditGranted_;
  /// Guarded by `creditMutex_`.
  Targets awaited_;
};

}  // namespace millrace
