#include "runtime/inbox.h"

#include <array>

namespace millrace {

template <class Change>
void Inbox::change(Change change) {
  {
    const std::lock_guard lock(mutex_);
    change();
    if (isPolling_) wakeup_->signal();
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

void Inbox::postTime(TimeNews news) {
  change([&] {
    times_.push_back(news);
    needsAttention_ = true;
  });
}

bool Inbox::takeNews(std::string& acks, std::vector<TimeNews>& times) {
  if (!needsAttention()) return false;
  const std::lock_guard lock(mutex_);
  needsAttention_ = false;
  acks.swap(acks_);
  times.swap(times_);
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

bool Inbox::wait(std::optional<Time> deadline, int descriptor) {
  const auto hasNews = [this] { return needsAttention() || !batches_.empty(); };
  std::unique_lock lock(mutex_);
  if (descriptor < 0 || !deadline || hasNews()) {
    deadline ? void(changed_.wait_until(lock, *deadline, hasNews)) : changed_.wait(lock, hasNews);
    return false;
  }
  if (!wakeup_) wakeup_.emplace();
  isPolling_ = true;
  lock.unlock();
  std::array<pollfd, 2> descriptors{{{descriptor, POLLIN, 0}, {wakeup_->fd(), POLLIN, 0}}};
  waitForDescriptors(descriptors, *deadline - Clock::now());
  lock.lock();
  isPolling_ = false;
  if (descriptors[1].revents != 0) wakeup_->clear();
  return descriptors[0].revents != 0;
}

bool Inbox::sleepUntil(Time deadline, bool isInput) {
  std::unique_lock lock(mutex_);
  return !changed_.wait_until(lock, deadline, [&] {
    return orders_.cancel || orders_.conclude || (isInput && (orders_.drain || orders_.hold || orders_.pause));
  });
}

}  // namespace millrace
