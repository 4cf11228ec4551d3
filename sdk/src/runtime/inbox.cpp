#include "runtime/inbox.h"

namespace millrace {

template <class Change>
void Inbox::change(Change change) {
  {
    const std::lock_guard lock(mutex_);
    change();
  }
  changed_.notify_one();
}

void Inbox::push(Batch batch) {
  change([&] { batches_.push_back(std::move(batch)); });
}

void Inbox::post(const Orders& orders) {
  change([&] {
    orders_ = orders;
    needsAttention_ = true;
  });
}

void Inbox::postAcks(std::string_view acks) {
  change([&] {
    acks_ += acks;
    needsAttention_ = true;
  });
}

bool Inbox::takeNews(std::string& acks) {
  if (!needsAttention()) return false;
  const std::lock_guard lock(mutex_);
  needsAttention_ = false;
  acks.swap(acks_);
  return true;
}

Orders Inbox::orders() const {
  const std::lock_guard lock(mutex_);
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
  const auto hasNews = [this] { return needsAttention() || !batches_.empty(); };
  std::unique_lock lock(mutex_);
  if (deadline) {
    changed_.wait_until(lock, *deadline, hasNews);
  } else {
    changed_.wait(lock, hasNews);
  }
}

bool Inbox::sleepUntil(Time deadline, bool isInput) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_until(lock, deadline, [&] {
    return orders_.cancel || orders_.conclude || (isInput && (orders_.drain || orders_.hold || orders_.pause));
  });
}

}  // namespace millrace
