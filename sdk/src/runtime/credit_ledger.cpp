#include "runtime/credit_ledger.h"

#include <algorithm>

namespace millrace {

std::uint64_t CreditLedger::measureBudget(std::size_t bytes, Duration busy) {
  const double backlog = toSeconds(kBacklog);
  const double seconds = toSeconds(busy);
  const double kept = backlog / (backlog + seconds);
  recentBytes_ = recentBytes_ * kept + static_cast<double>(bytes);
  recentSeconds_ = recentSeconds_ * kept + seconds;
  const double budget = recentBytes_ * backlog / std::max(recentSeconds_, 1e-9);
  return static_cast<std::uint64_t>(std::min(budget, static_cast<double>(largestBudget_)));
}

void CreditLedger::noteDelivery(std::size_t channel, std::size_t bytes, Duration roundTrip, Time now) {
  Account& account = accounts_[channel];
  account.inRound += bytes;
  const Duration lasted = now - account.roundBegan;
  if (lasted < roundTrip) return;
  const auto wanted =
      static_cast<std::uint64_t>(2 * static_cast<double>(account.inRound) * toSeconds(roundTrip) / toSeconds(lasted));
  const std::uint64_t ofOthers = onWire_ - account.onWire;
  // It falls slowly, since a round may be short of bytes just because the credit was.
  account.onWire = std::min(std::max(wanted, account.onWire / 2), kMostOnWire - ofOthers);
  onWire_ = ofOthers + account.onWire;
  account.roundBegan = now;
  account.inRound = 0;
}

std::optional<std::uint64_t> CreditLedger::consume(std::size_t channel, std::size_t bytes, Duration busy,
                                                   bool starved) {
  Account& account = accounts_[channel];
  account.consumed += bytes;

  // A channel may take what the others leave, and in any case its fair share: at most twice the budget in all.
  const std::uint64_t budget = measureBudget(bytes, busy);
  const std::uint64_t lentToOthers = lent_ - account.borrowed;
  const std::uint64_t allowed = std::max(budget - std::min(budget, lentToOthers), budget / accounts_.size());
  // A small window costs a grant for almost every batch, though no sender waits.
  constexpr std::uint64_t kSmallWindow = 16 << 10;
  const bool isCramped = account.borrowed < kSmallWindow && account.limit < account.consumed + account.borrowed * 3 / 4;
  const std::uint64_t wanted = starved || isCramped ? 4 * (account.borrowed + kReserve) : account.borrowed;
  account.borrowed = std::min({wanted, allowed, kLargestWindow - kReserve});
  lent_ = lentToOthers + account.borrowed;

  const std::uint64_t window = kReserve + account.borrowed + account.onWire;
  if (account.consumed + window < account.limit + window / 4) return std::nullopt;
  account.limit = account.consumed + window;
  return account.limit;
}

}  // namespace millrace
