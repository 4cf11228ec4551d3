#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/clock.h"

namespace millrace {

/// Decides how far each sender may run ahead of one receiving task.
///
/// Every channel owns a small reserve, so none can be starved by the others. On top of it floats a budget of as many
/// bytes as the task works off in `kBacklog`: a fast task gets large batches, while a marker never queues for long in
/// front of a slow one. A sender with any credit left may overdraw it by one tuple.
///
/// A channel over a network also gets what is on the wire: twice the bytes that it delivered in its last round trip.
/// That doubles in each round trip until the link or the task is the limit.
class CreditLedger {
 public:
  static constexpr std::uint64_t kReserve = 32;
  static constexpr std::uint64_t kLargestWindow = std::uint64_t{1} << 20;
  static constexpr Duration kBacklog = 100ms;
  /// For all channels together.
  static constexpr std::uint64_t kMostOnWire = std::uint64_t{64} << 20;

  CreditLedger(std::size_t channels, std::uint64_t largestBudget)
      : accounts_(channels), largestBudget_(largestBudget) {}

  /// Call before `consume`, for a batch that came over a network.
  void noteDelivery(std::size_t channel, std::size_t bytes, Duration roundTrip, Time now);

  /// Records that a batch took `busy` to execute. Returns the channel's new limit when it is worth sending.
  std::optional<std::uint64_t> consume(std::size_t channel, std::size_t bytes, Duration busy, bool starved);

 private:
  struct Account {
    std::uint64_t consumed = 0;
    std::uint64_t limit = kReserve;
    std::uint64_t borrowed = 0;
    std::uint64_t onWire = 0;
    Time roundBegan;
    std::uint64_t inRound = 0;
  };

  std::uint64_t measureBudget(std::size_t bytes, Duration busy);

  std::vector<Account> accounts_;
  std::uint64_t largestBudget_;
  std::uint64_t lent_ = 0;
  std::uint64_t onWire_ = 0;
  double recentBytes_ = 0;
  double recentSeconds_ = 0;
};

}  // namespace millrace
