#pragma once

#include <millrace/millrace.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

/// The events of an auction site: of each 50, one new person, three new auctions and 46 bids, at 10,000 a second of
/// event time. Each is a function of the seed and its number alone, so any number of tasks gives the same.
class Generator : public millrace::IInput {
 public:
  Generator(std::int64_t events, std::int64_t seed)
      : rounds_(events / kRound), seed_(static_cast<std::uint64_t>(seed)) {}

  void declareOutputFields(millrace::FieldsDeclarer& declarer) override {
    declarer.declareStream("persons", {"id", "name", "city", "state", "time", "extra"});
    declarer.declareStream("auctions", {"id", "seller", "category", "time", "expires", "extra"});
    declarer.declareStream("bids", {"auction", "bidder", "price", "time", "extra"});
  }
  void declareState(millrace::StateDeclarer& state) override {
    state.position("rounds", done_);
    state.bounded();
  }
  void start(const millrace::Config& /*config*/, millrace::StreamChannel& out) override {
    persons_ = &out.stream("persons");
    auctions_ = &out.stream("auctions");
    bids_ = &out.stream("bids");
  }

  void nextTuple() override {
    const std::int64_t round = done_++ * context().taskCount() + context().taskIndex();
    if (round >= rounds_) return channel().emitEnd();
    emitPerson(round);
    for (int auction = 0; auction < kAuctions; ++auction) emitAuction(round, auction);
    for (int place = 1 + kAuctions; place < kRound; ++place) emitBid(round, round * kRound + place);
  }

 private:
  static constexpr int kRound = 50;
  static constexpr int kAuctions = 3;
  static constexpr std::int64_t kFirstId = 1000;

  static millrace::Timestamp timeOf(std::int64_t event) {
    return millrace::Timestamp(std::chrono::milliseconds(1700000000000 + event / 10));
  }

  /// The event's draw number `draw`, below `bound`. It is SplitMix64.
  std::int64_t random(std::int64_t event, int draw, std::int64_t bound) const {
    std::uint64_t bits = seed_ + static_cast<std::uint64_t>(event * 8 + draw) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return static_cast<std::int64_t>(((bits ^ (bits >> 31)) >> 32) * static_cast<std::uint64_t>(bound) >> 32);
  }

  /// One of the last `recent` up to `newest`, or of the next ten; or, but for one time in `coldOneIn`, the hot one.
  std::int64_t pick(std::int64_t event, int draw, std::int64_t newest, std::int64_t recent, int coldOneIn,
                    int hotPlace) const {
    if (random(event, draw, coldOneIn) > 0) return kFirstId + newest / 100 * 100 + hotPlace;
    const std::int64_t oldest = std::max<std::int64_t>(newest + 1 - recent, 0);
    return kFirstId + oldest + random(event, draw + 1, newest + 11 - oldest);
  }

  void emitPerson(std::int64_t round) {
    constexpr std::array<std::string_view, 6> kStates{"AZ", "CA", "ID", "OR", "WA", "WY"};
    constexpr std::array<std::string_view, 6> kCities{"Phoenix",  "Los Angeles", "Boise",
                                                      "Portland", "Seattle",     "Cheyenne"};
    const std::int64_t event = round * kRound;
    const auto place = static_cast<std::size_t>(random(event, 0, 6));
    persons_->emit(kFirstId + round, std::string("person-").append(std::to_string(kFirstId + round)), kCities[place],
                   kStates[place], timeOf(event), padding(150));
  }

  void emitAuction(std::int64_t round, int index) {
    const std::int64_t event = round * kRound + 1 + index;
    // It stays open for about as long as it takes a hundred more to begin.
    const std::chrono::milliseconds length(1 + random(event, 3, 333));
    auctions_->emit(kFirstId + round * kAuctions + index, pick(event, 0, round, 1000, 4, 0), 10 + random(event, 2, 5),
                    timeOf(event), timeOf(event) + length, padding(460));
  }

  void emitBid(std::int64_t round, std::int64_t event) {
    constexpr std::array<std::int64_t, 6> kScales{1, 10, 100, 1000, 10000, 100000};
    const std::int64_t price = (100 + random(event, 4, 900)) * kScales[static_cast<std::size_t>(random(event, 5, 6))];
    bids_->emit(pick(event, 0, round * kAuctions + kAuctions - 1, 100, 2, 0), pick(event, 2, round, 1000, 4, 1), price,
                timeOf(event), padding(68));
  }

  /// Makes a person about 200 bytes, an auction 500 and a bid 100.
  std::string_view padding(std::size_t size) const { return {padding_.data(), size}; }

  const std::int64_t rounds_;
  const std::uint64_t seed_;
  const std::string padding_ = std::string(460, 'x');
  std::int64_t done_ = 0;
  millrace::Stream* persons_ = nullptr;
  millrace::Stream* auctions_ = nullptr;
  millrace::Stream* bids_ = nullptr;
};
