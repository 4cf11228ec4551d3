#include "runtime/inbox.h"

namespace millrace {

void Inbox::push(Batch batch) {
  {
    const std::lock_guard lock(mutex_);
    batches_.push_back(std::move(batch));
  }
  changed_.notify_one();
}

void Inbox::post(const Orders& orders) {
  {
    const std::lock_guard lock(mutex_);
    orders_ = orders;
    hasNewOrders_ = true;
  }
  changed_.notify_one();
}

Orders Inbox::takeOrders() {
  const std::lock_guard lock(mutex_);
  hasNewOrders_ = false;
  return orders_;
}

void Inbox::waitForStart() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return orders_.start || orders_.cancel; });
}

std::optional<Batch> Inbox::tryPop() {
  const std::lock_guard lock(mutex_);
  if (batches_.empty()) return std::nullopt;
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  return batch;
}

void Inbox::wait(std::optional<Time> deadline) {
  const auto hasNews = [this] { return hasNewOrders() || !batches_.empty(); };
  std::unique_lock lock(mutex_);
  if (deadline) {
    changed_.wait_until(lock, *deadline, hasNews);
  } else {
    changed_.wait(lock, hasNews);
  }
}

bool Inbox::sleepUntil(Time deadline, bool isInput) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_until(lock, deadline,
                              [&] { return orders_.cancel || (isInput && (orders_.drain || orders_.hold)); });
}

}  // namespace millrace
