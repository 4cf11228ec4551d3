#pragma once

#include <millrace/millrace.h>

#include <algorithm>
#include <cstdint>

#include <map>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

// What the queries need beyond the built-in windows and joins.

/// An aggregate: all the tuples that share the highest number in field `Rank`, each as a list of its first `Fields`.
template <int Rank, int Fields>
struct Highest {
  void add(const millrace::Tuple& tuple) {
    if (!makeRoom(tuple.getInt(Rank))) return;
    millrace::List row;
    row.reserve(Fields);
    for (int field = 0; field < Fields; ++field) row.push_back(tuple.getValue(field));
    rows.emplace_back(std::move(row));
  }
  void merge(const Highest& other) {
    if (makeRoom(other.best)) rows.insert(rows.end(), other.rows.begin(), other.rows.end());
  }
  millrace::List result() const { return rows; }

  bool makeRoom(std::int64_t number) {
    if (number > best) rows.clear();
    best = std::max(best, number);
    return number == best;
  }

  std::int64_t best = INT64_MIN;
  millrace::List rows;
};

/// Joins persons (id, name, city, state) to their auctions (seller, id), whichever comes first, for ever.
class Sellers : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override {
    declarer.declare({"name", "city", "state", "auction"});
  }
  void declareState(millrace::StateDeclarer& state) override { state.keyed("sellers", sellers_); }

  void execute(const millrace::Tuple& tuple) override {
    Seller& seller = sellers_.value();
    if (tuple.size() == 2) {
      seller.waiting.push_back(tuple.getInt(1));
    } else {
      seller = {std::string(tuple.getString(1)), std::string(tuple.getString(2)), std::string(tuple.getString(3)),
                std::move(seller.waiting)};
    }
    if (seller.name.empty()) return;
    for (const std::int64_t auction : seller.waiting) channel().emit(seller.name, seller.city, seller.state, auction);
    seller.waiting.clear();
  }

 private:
  struct Seller {
    std::string name;
    std::string city;
    std::string state;
    std::vector<std::int64_t> waiting;
  };

  millrace::KeyedValue<Seller> sellers_;
};

/// When an auction expires, emits the highest of the bids that were made while it was open.
class WinningBids : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override {
    declarer.declare({"auction", "seller", "category", "price", "expires"});
  }
  void declareState(millrace::StateDeclarer& state) override {
    state.keyed("auctions", auctions_);
    state.timers("timers", timers_);
  }

  void execute(const millrace::Tuple& tuple) override {
    Auction& auction = auctions_.value();
    const millrace::Timestamp time = tuple.getTimestamp(3);
    if (tuple.sourceStream() == "auctions") {
      auction.terms = {tuple.getInt(1), tuple.getInt(2), time, tuple.getTimestamp(4)};
      timers_.set(auction.terms->expires);
    } else {
      std::int64_t& highest = auction.bids[time];
      highest = std::max(highest, tuple.getInt(2));
      // Once the watermark has passed the bid, an auction that has not come was not open for it.
      if (!auction.terms) timers_.set(time);
    }
  }

  void onTimer(const millrace::Tuple& key, const millrace::Timer& timer) override {
    Auction& auction = auctions_.value();
    if (!auction.terms) auction.bids.erase(timer.time);
    if (auction.terms ? timer.time != auction.terms->expires : !auction.bids.empty()) return;
    std::int64_t price = 0;
    for (const auto& [time, bid] : auction.bids) {
      if (time >= auction.terms->opens && time <= timer.time) price = std::max(price, bid);
    }
    if (price > 0) channel().emit(key.getInt(0), auction.terms->seller, auction.terms->category, price, timer.time);
    auctions_.erase();
  }

 private:
  struct Terms {
    std::int64_t seller;
    std::int64_t category;
    millrace::Timestamp opens;
    millrace::Timestamp expires;
  };
  struct Auction {
    std::optional<Terms> terms;
    /// The highest at each time.
    std::map<millrace::Timestamp, std::int64_t> bids;
  };

  millrace::KeyedValue<Auction> auctions_;
  millrace::Timers timers_{millrace::TimeDomain::Event};
};

/// At each sale, the mean price of the seller's last ten, in the order in which the auctions expired.
class RecentSales : public millrace::IOutput {
 public:
  void declareOutputFields(millrace::FieldsDeclarer& declarer) override {
    declarer.declare({"seller", "auction", "mean"});
  }
  void declareState(millrace::StateDeclarer& state) override {
    state.keyed("sellers", sellers_);
    state.timers("timers", timers_);
  }

  void execute(const millrace::Tuple& sale) override {
    sellers_.value().coming[{sale.getTimestamp("expires"), sale.getInt("auction")}] = sale.getInt("price");
    timers_.set(sale.getTimestamp("expires"));
  }

  void onTimer(const millrace::Tuple& key, const millrace::Timer& timer) override {
    auto& [coming, prices] = sellers_.value();
    for (auto sale = coming.begin(); sale != coming.end() && sale->first.first <= timer.time;
         sale = coming.erase(sale)) {
      prices.push_back(sale->second);
      if (prices.size() > 10) prices.erase(prices.begin());
      channel().emit(key.getInt(0), sale->first.second, std::reduce(prices.begin(), prices.end()) / std::ssize(prices));
    }
  }

 private:
  struct Seller {
    std::map<std::pair<millrace::Timestamp, std::int64_t>, std::int64_t> coming;
    std::vector<std::int64_t> prices;
  };

  millrace::KeyedValue<Seller> sellers_;
  millrace::Timers timers_{millrace::TimeDomain::Event};
};
