#include <deque>
#include <random>

#include "runtime/aligner.h"
#include "runtime/credit_ledger.h"
#include "tests/support/helpers.h"
#include "transport/reliable_link.h"

namespace millrace::test {
namespace {

/// Senders that always use all their credit. Returns the most that was ever in flight.
std::uint64_t saturate(std::size_t channels, Duration costPerByte) {
  CreditLedger ledger(channels, 4 << 20);
  std::vector<std::uint64_t> consumed(channels);
  std::vector<std::uint64_t> limits(channels, CreditLedger::kReserve);
  std::uint64_t most = 0;
  for (std::size_t step = 0; step < 200 * channels; ++step) {
    const std::size_t channel = step % channels;
    const std::uint64_t batch = std::min<std::uint64_t>(limits[channel] - consumed[channel], 64 << 10);
    EXPECT_GT(batch, 0) << "a channel was starved";
    consumed[channel] += batch;
    limits[channel] = ledger.consume(channel, batch, costPerByte * batch, true).value_or(limits[channel]);
    std::uint64_t inFlight = 0;
    for (std::size_t each = 0; each < channels; ++each) inFlight += limits[each] - consumed[each];
    most = std::max(most, inFlight);
  }
  return most;
}

TEST(Credit, GrowsForAFastTaskWithinItsBudget) {
  EXPECT_EQ(saturate(1, 1ns), CreditLedger::kLargestWindow);
  EXPECT_THAT(saturate(100, 1ns),
              AllOf(::testing::Gt(3 << 20), ::testing::Le((8 << 20) + 100 * CreditLedger::kReserve)));
}

TEST(Credit, StaysSmallForASlowTask) { EXPECT_LE(saturate(2, 100us), 2 * (1000 + CreditLedger::kReserve)); }

/// A sender that uses all its credit in each round trip, as far as the link takes it. Returns its last window.
std::uint64_t windowOver(std::uint64_t bytesPerRoundTrip) {
  constexpr Duration kRoundTrip = 100ms;
  CreditLedger ledger(1, 4 << 20);
  std::uint64_t consumed = 0;
  std::uint64_t limit = CreditLedger::kReserve;
  for (Time now = Time() + 1h; now < Time() + 1h + 40 * kRoundTrip; now += kRoundTrip) {
    const std::uint64_t bytes = std::min(limit - consumed, bytesPerRoundTrip);
    consumed += bytes;
    ledger.noteDelivery(0, bytes, kRoundTrip, now);
    limit = ledger.consume(0, bytes, 1ns * bytes, true).value_or(limit);
  }
  return limit - consumed;
}

TEST(Credit, GrowsWithWhatTheLinkHoldsAndNoFurther) {
  EXPECT_THAT(windowOver(10 << 20), AllOf(::testing::Ge(10 << 20), ::testing::Le(22 << 20)));
  EXPECT_LE(windowOver(UINT64_MAX), CreditLedger::kMostOnWire + CreditLedger::kLargestWindow);
}

TEST(Credit, ReturnsAfterAnOverdraft) {
  CreditLedger ledger(1, 0);
  EXPECT_EQ(ledger.consume(0, 1 << 20, 1s, false), (1 << 20) + CreditLedger::kReserve);
}

Batch batchOf(TaskId sender, std::string_view records) {
  return {records.empty() ? Batch::Kind::Barrier : Batch::Kind::Tuples, sender, false, 1, records, nullptr};
}

TEST(Alignment, HoldsWhatFollowsABarrierUntilAllHaveCome) {
  Aligner aligner({3, 8}, true);
  std::string executed;
  const auto admit = [&](Batch batch) {
    if (const auto admitted = aligner.admit(std::move(batch)))
      executed += admitted->records.empty() ? "|" : admitted->records;
  };
  for (const Batch& batch : {batchOf(3, "a"), batchOf(3, ""), batchOf(3, "b"), batchOf(3, ""), batchOf(3, "c"),
                             batchOf(8, "x"), batchOf(8, ""), batchOf(8, "y"), batchOf(8, "")}) {
    admit(batch);
    while (auto released = aligner.takeReleased()) admit(std::move(*released));
  }
  EXPECT_EQ(executed, "ax|by|c");
}

TEST(Alignment, WithoutHoldingLetsTuplesPassButNotAnEnd) {
  Aligner aligner({3, 8}, false);
  EXPECT_FALSE(aligner.admit(batchOf(3, "")));
  EXPECT_TRUE(aligner.admit(batchOf(3, "a")));
  EXPECT_FALSE(aligner.admit({Batch::Kind::End, 3, false, 0, {}, nullptr}));
  EXPECT_TRUE(aligner.admit(batchOf(8, "")));
  EXPECT_EQ(aligner.takeReleased().value().kind, Batch::Kind::End);
}

/// One end of a link over a wire that loses, repeats and reorders.
struct LinkEnd {
  ReliableLink<pb::LinkHeader> link;
  std::deque<pb::LinkHeader> wire;
  std::uint64_t delivered = 0;

  void receive(const pb::LinkHeader& header) {
    const auto verdict = link.receive(header);
    if (verdict.accept) {
      EXPECT_EQ(header.sequence(), ++delivered);
    }
    if (verdict.resend) wire.insert(wire.end(), link.unacknowledged().begin(), link.unacknowledged().end());
    if (verdict.answer) wire.push_back(link.status());
  }
};

TEST(Links, DeliverEverythingOnceAndInOrder) {
  constexpr std::uint64_t kFrames = 300;
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::array<LinkEnd, 2> ends;
    std::array<std::uint64_t, 2> sent{};
    for (int step = 0; step < 40000; ++step) {
      const std::size_t side = random() % 2;
      LinkEnd& end = ends[side];
      const auto dice = random() % 100;
      if (dice < 10 && sent[side] < kFrames && end.link.unacknowledged().size() < 20) {
        ++sent[side];
        end.link.keep(end.wire.emplace_back(end.link.stamp()));
      } else if (dice < 14) {
        if (end.link.tick(1ms)) end.wire.push_back(end.link.status());
      } else if (dice < 15) {
        end.wire.clear();
      } else if (dice < 16) {
        std::ranges::shuffle(end.wire, random);
      } else if (!end.wire.empty()) {
        ends[1 - side].receive(end.wire.front());
        if (dice > 20) end.wire.pop_front();
      }
    }
    for (LinkEnd& end : ends) {
      EXPECT_EQ(end.delivered, kFrames) << "seed " << seed;
      EXPECT_FALSE(end.link.tick(1ms)) << "a quiet link still talks";
    }
  }
}

TEST(Links, BreakOnlyWhenFramesGoUnanswered) {
  ReliableLink<int> link;
  link.tick(1h);
  EXPECT_FALSE(link.isBroken());
  link.stamp();
  link.keep(1);
  link.tick(ReliableLink<int>::kPatience + 1s);
  EXPECT_TRUE(link.isBroken());
}

}  // namespace
}  // namespace millrace::test
