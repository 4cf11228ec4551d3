#include "yaml/recipes.h"

#include <array>

#include "base/clock.h"
#include "base/fail.h"
#include "yaml/aggregate_text.h"

namespace millrace::yaml {
namespace {

using std::chrono::milliseconds;
using Sources = std::vector<JoinSide>;

/// A duration that may have a minus sign.
milliseconds signedDuration(const std::string& option, const std::string& text) {
  milliseconds duration{0};
  OptionDeclarer options;
  options.add(option, duration, "");
  options.options().front().set(text.substr(text.starts_with('-') ? 1 : 0));
  return text.starts_with('-') ? -duration : duration;
}

struct TimeCut {
  void declare(OptionDeclarer& options) {
    options.add("length", length, "how long each window is");
    options.add("slide", slide, "how often one starts; by default when the last has ended");
    options.add("shift", shift, "moves the starts, such as -2h");
    options.add("session-gap", gap, "in place of a length: the silence that ends a session");
    options.add("processing-time", byProcessingTime, "go by the system's clock, not by a field");
  }

  Window window() const {
    if ((length > 0ms) == (gap > 0ms)) fail("it needs one of the options 'length' and 'session-gap'");
    if (gap > 0ms && slide > 0ms) fail("a session has no 'slide'");
    Window made = gap > 0ms ? Window::session(gap) : Window::sliding(length, slide > 0ms ? slide : length);
    made.isByProcessingTime = byProcessingTime;
    return made.shiftedBy(signedDuration("shift", shift));
  }
  bool isGiven() const { return length > 0ms || slide > 0ms || gap > 0ms || shift != "0" || byProcessingTime; }

  milliseconds length{0};
  milliseconds slide{0};
  milliseconds gap{0};
  std::string shift = "0";
  bool byProcessingTime = false;
};

void emitContents(const WindowContents& window, StreamChannel& out) {
  List values{window.start, window.end};
  for (std::size_t field = 0; field < window.key.size(); ++field) values.push_back(window.key.getValue(field));
  List rows;
  for (const Tuple& tuple : window.tuples) {
    Map row;
    for (std::size_t field = 0; field < tuple.size(); ++field)
      row.emplace(tuple.fields()[field], tuple.getValue(field));
    rows.emplace_back(std::move(row));
  }
  values.emplace_back(std::move(rows));
  out.emitValues(values);
}

class WindowRecipe final : public Recipe {
 public:
  void declare(OptionDeclarer& options) override {
    cut_.declare(options);
    options.add("tuples", tuples_, "in place of a length: how many tuples of a key each window has");
    options.add("slide-tuples", slideTuples_, "after how many one starts");
    options.add("time", time_, "the field with the event time");
    options.add("keys", keys_, "the fields that have windows of their own");
    options.add("aggregates", aggregates_,
                "such as count, sum(FIELD) as NAME, mean, min, max, distinct, approximate-distinct, top3, p99");
    options.add("contents", hasContents_, "in place of aggregates: emit the field tuples, a list of maps");
    options.add("combine", combines_, "aggregate before the keyed edge");
  }

  UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                      const Sources& sources) const override {
    Window window = cut();
    window.on(time_).by(keys_).combines = combines_;
    if (hasContents_) {
      if (!aggregates_.empty()) fail("the options 'contents' and 'aggregates' exclude each other");
      std::vector<std::string> fields{"window_start", "window_end"};
      fields.insert(fields.end(), keys_.begin(), keys_.end());
      fields.emplace_back("tuples");
      return builder.window(name, tasks, sources[0].source, window, fields, emitContents);
    }
    std::vector<Aggregate> aggregates;
    aggregates.reserve(aggregates_.size());
    for (const std::string& text : aggregates_) aggregates.push_back(parseAggregate(text));
    return builder.window(name, tasks, sources[0].source, window, aggregates);
  }

 private:
  Window cut() const {
    if (tuples_ == 0 && slideTuples_ == 0) {
      if (!cut_.isGiven()) fail("it needs one of the options 'length', 'session-gap' and 'tuples'");
      if (time_.empty() != cut_.byProcessingTime) fail("it needs one of the options 'time' and 'processing-time'");
      return cut_.window();
    }
    if (cut_.isGiven() || !time_.empty()) fail("a window of 'tuples' takes no option about time");
    return Window::slidingCount(tuples_, slideTuples_ != 0 ? slideTuples_ : tuples_);
  }

  TimeCut cut_;
  std::int64_t tuples_ = 0;
  std::int64_t slideTuples_ = 0;
  std::string time_;
  std::vector<std::string> keys_;
  std::vector<std::string> aggregates_;
  bool hasContents_ = false;
  bool combines_ = true;
};

class WindowJoinRecipe final : public Recipe {
 public:
  void declare(OptionDeclarer& options) override { cut_.declare(options); }
  UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                      const Sources& sources) const override {
    return builder.joinByWindow(name, tasks, sources[0], sources[1], cut_.window());
  }

 private:
  TimeCut cut_;
};

class IntervalJoinRecipe final : public Recipe {
 public:
  void declare(OptionDeclarer& options) override {
    options.add("earliest", earliest_, "how long after a tuple of the first stream its partners start, such as -5m");
    options.add("latest", latest_, "and where they end");
  }
  UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                      const Sources& sources) const override {
    return builder.joinByInterval(name, tasks, sources[0], sources[1], signedDuration("earliest", earliest_),
                                  signedDuration("latest", latest_));
  }

 private:
  std::string earliest_ = "0";
  std::string latest_ = "0";
};

class TableJoinRecipe final : public Recipe {
 public:
  void declare(OptionDeclarer& options) override {
    options.add("unmatched", unmatched_, {"keep", "drop"}, "what to do with a tuple that has no row");
  }
  UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                      const Sources& sources) const override {
    return builder.joinTable(name, tasks, sources[0], sources[1], unmatched_);
  }

 private:
  Unmatched unmatched_ = Unmatched::KeepWithNulls;
};

class DeduplicationRecipe final : public Recipe {
 public:
  void declare(OptionDeclarer& options) override {
    options.require("keys", keys_, "the fields that tell duplicates");
    options.add("within", within_, "for how long a key counts as seen; by default for ever");
    options.add("time", time_, "the field with the event time that this is in; by default processing time");
  }
  UnitDefinition& add(TopologyBuilder& builder, const std::string& name, int tasks,
                      const Sources& sources) const override {
    return builder.deduplicate(name, tasks, sources[0].source, {keys_, within_, time_});
  }

 private:
  std::vector<std::string> keys_;
  milliseconds within_{0};
  std::string time_;
};

template <class Made>
std::unique_ptr<Recipe> make() {
  return std::make_unique<Made>();
}

constexpr std::array kTypes{
    RecipeType{"window", "aggregates by time, session or count", 1, make<WindowRecipe>},
    RecipeType{"window-join", "joins two streams within windows", 2, make<WindowJoinRecipe>},
    RecipeType{"interval-join", "joins tuples of two streams that are near in time", 2, make<IntervalJoinRecipe>},
    RecipeType{"table-join", "joins the first stream to the newest rows of the second", 2, make<TableJoinRecipe>},
    RecipeType{"deduplicate", "passes on the first tuple of each key", 1, make<DeduplicationRecipe>}};

}  // namespace

std::span<const RecipeType> recipeTypes() { return kTypes; }

}  // namespace millrace::yaml
