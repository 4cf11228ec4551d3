#include <millrace/millrace.h>

#include <iostream>
#include <map>

#include "generator.h"
#include "units.h"

using namespace millrace;
using namespace std::chrono_literals;

namespace {

/// Each query reads the unit `events`, and ends in a unit named `result`.
class Queries {
 public:
  Queries(TopologyBuilder& builder, int tasks) : builder_(builder), tasks_(tasks) {}

  void passThrough() {
    builder_.filter("result", tasks_, [](const Tuple& /*bid*/) { return true; })
        .localOrShuffleGrouping("events", "bids");
  }

  void currencyConversion() {
    step("result", kBids, {"auction", "bidder", "euros", "time"}, [](const Tuple& bid, StreamChannel& out) {
      out.emit(bid.getInt(0), bid.getInt(1), bid.getInt(2) * 908 / 1000, bid.getTimestamp(3));
    });
  }

  void selection() {
    step("result", kBids, {"auction", "price"}, [](const Tuple& bid, StreamChannel& out) {
      if (bid.getInt(0) % 123 == 0) out.emit(bid.getInt(0), bid.getInt(2));
    });
  }

  void localItemSuggestion() {
    step("locals", kPersons, {"id", "name", "city", "state"}, [](const Tuple& person, StreamChannel& out) {
      const std::string_view state = person.getString(3);
      if (state == "OR" || state == "ID" || state == "CA")
        out.emit(person.getInt(0), person.getString(1), person.getString(2), state);
    });
    step("items", kAuctions, {"seller", "id"}, [](const Tuple& auction, StreamChannel& out) {
      if (auction.getInt(2) == 10) out.emit(auction.getInt(1), auction.getInt(0));
    });
    builder_.setOutput<Sellers>("result", tasks_).fieldsGrouping("locals", {"id"}).fieldsGrouping("items", {"seller"});
  }

  void averagePriceByCategory() {
    winningBids();
    builder_.window("means", tasks_, "sales", Window::tumbling(1h).on("expires").by({"category"}),
                    {Aggregate::mean("price")});
    step("result", "means", {"window_start", "window_end", "category", "mean"}, emitFirstFour);
  }

  void hotItems() {
    builder_.window("counts", tasks_, kBids, Window::sliding(10s, 2s).on("time").by({"auction"}), {Aggregate::count()});
    builder_.window("hottest", 1, "counts", Window::tumbling(2s).on("window_time"),
                    {Aggregate::of<Highest<3, 4>>("rows")});
    step("result", "hottest", {"window_start", "window_end", "auction", "count"}, emitRows);
  }

  void averagePriceBySeller() {
    winningBids();
    builder_.setOutput<RecentSales>("result", tasks_).fieldsGrouping("sales", {"seller"});
  }

  void highestBid() {
    builder_.window("highest", 1, kBids, Window::tumbling(10s).on("time"), {Aggregate::of<Highest<2, 4>>("rows")});
    step("result", "highest", {"auction", "bidder", "price", "time"}, emitRows);
  }

  void newUsers() {
    step("people", kPersons, {"id", "name", "time"}, [](const Tuple& person, StreamChannel& out) {
      out.emit(person.getInt(0), person.getString(1), person.getTimestamp(4));
    });
    builder_.window("sellers", tasks_, kAuctions, Window::tumbling(10s).on("time").by({"seller"}), {});
    builder_.joinByWindow("both", tasks_, {"people", {"id"}, "time"}, {"sellers", {"seller"}, "window_time"},
                          Window::tumbling(10s));
    step("result", "both", {"id", "name", "window_start"},
         [](const Tuple& row, StreamChannel& out) { out.emit(row.getInt(2), row.getString(3), row.getTimestamp(0)); });
  }

  void userSessions() {
    builder_.window("sessions", tasks_, kBids, Window::session(10s).on("time").by({"bidder"}), {Aggregate::count()});
    step("result", "sessions", {"window_start", "window_end", "bidder", "count"}, emitFirstFour);
  }

 private:
  static void emitFirstFour(const Tuple& row, StreamChannel& out) {
    out.emit(row.getTimestamp(0), row.getTimestamp(1), row.getInt(2), row.getValue(3));
  }
  static void emitRows(const Tuple& window, StreamChannel& out) {
    for (const Value& row : window.getList("rows")) out.emitValues(row.asList());
  }

  template <class Function>
  void step(std::string_view name, const Source& source, std::vector<std::string> fields, Function function) {
    builder_.flatMap(name, tasks_, std::move(fields), function).localOrShuffleGrouping(source.unit, source.stream);
  }

  void winningBids() {
    builder_.setOutput<WinningBids>("sales", tasks_)
        .fieldsGrouping("events", "auctions", {"id"})
        .fieldsGrouping("events", "bids", {"auction"});
  }

  const Source kPersons{"events", "persons"};
  const Source kAuctions{"events", "auctions"};
  const Source kBids{"events", "bids"};
  TopologyBuilder& builder_;
  const int tasks_;
};

}  // namespace

int main(int argc, char** argv) {
  const std::map<int, void (Queries::*)()> queries{{0, &Queries::passThrough},
                                                   {1, &Queries::currencyConversion},
                                                   {2, &Queries::selection},
                                                   {3, &Queries::localItemSuggestion},
                                                   {4, &Queries::averagePriceByCategory},
                                                   {5, &Queries::hotItems},
                                                   {6, &Queries::averagePriceBySeller},
                                                   {7, &Queries::highestBid},
                                                   {8, &Queries::newUsers},
                                                   {11, &Queries::userSessions}};
  int query = 0;
  std::int64_t events = 1000000;
  std::int64_t seed = 1;
  int tasks = 2;
  FileOutput::Options output;
  std::string stream;
  CommandLine flags(
      "Runs a query of the Nexmark auction benchmark, and writes its rows with tabs between their values.");
  flags.add("query", query, "0 to 8, or 11")
      .add("events", events, "how many to generate, rounded down to a multiple of 50")
      .add("seed", seed, "for the generator")
      .add("dump", stream, "write the events of this stream in place of a query: persons, auctions or bids")
      .require("output", output.directory, "the directory for the result")
      .add("overwrite", output.overwrite, "replace an earlier result in that directory")
      .add("parallelism", tasks, "the number of tasks of each unit")
      .parse(argc, argv);
  if (!queries.contains(query)) {
    std::cerr << "There is no query " << query << "; choose 0 to 8, or 11\n";
    return 2;
  }

  TopologyBuilder builder(Mode::Local, "nexmark");
  builder.setInput<Generator>("events", tasks, events, seed).eventTime({"time"});
  UnitDefinition& files = builder.setOutput<FileOutput>("files", tasks, output);
  stream.empty() ? files.localOrShuffleGrouping("result") : files.localOrShuffleGrouping("events", stream);
  if (stream.empty()) (Queries(builder, tasks).*queries.at(query))();
  return TopologySubmitter::submit(builder, flags);
}
