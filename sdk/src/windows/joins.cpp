#include "values/key.h"
#include "windows/fields.h"
#include "windows/forgetting_table.h"
#include "windows/join_sides.h"
#include "windows/rows.h"
#include "windows/window_unit.h"

namespace millrace {
namespace {

using detail::ValueView;
using Sides = std::array<JoinSide, 2>;

/// The joined fields between `before` and `after`, and if it is by time the late stream.
void declareJoin(FieldsDeclarer& declarer, const Sides& sides, bool isByTime, const std::vector<std::string>& before,
                 const std::vector<std::string>& after) {
  declarer.declareFromSources([=](const std::vector<EdgeInfo>& sources, FieldsDeclarer& streams) {
    const JoinSides joined(sides, sources, isByTime);
    streams.declare(joined.fieldsBetween(before, after));
    if (isByTime) streams.declareStream(std::string(kLateTuples), joined.fields());
  });
}

class WindowJoin final : public WindowUnit {
 public:
  WindowJoin(const Sides& sides, const Window& window)
      : WindowUnit(forSides(window, sides), {rowsAggregate(), rowsAggregate()}), given_(sides) {}

  void declareOutputFields(FieldsDeclarer& declarer) override {
    declareJoin(declarer, given_, !window_.isByProcessingTime, {"window_start", "window_end"}, {"window_time"});
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    sides_.emplace(given_, context().sources(), !window_.isByProcessingTime);
  }

  void execute(const Tuple& tuple) override {
    const JoinSides::Side side = sides_->sideOf(tuple);
    if (sides_->hasNullKey(side, tuple)) return context().counter("null-keys").add();
    const std::int64_t time = timeIn(tuple, sides_->timeField(side));
    if (!addAt(time, time,
               [&](void* state) { RowsAggregator::of(layout_.parts()[side].in(state)).add(time, tuple.views()); }))
      passLate(tuple, sides_->alone(side, tuple));
  }

 private:
  static Window forSides(Window window, const Sides& sides) {
    if (window.kind == Window::Kind::Count) fail("cannot join by a window of a count");
    window.keys = sides[0].keys;
    if (!window.isByProcessingTime) window.timeField = sides[0].time + ',' + sides[1].time;
    return window;
  }

  void onResult(Views /*key*/, const ValueView& start, const ValueView& end, const void* state) override {
    const Rows& rights = RowsAggregator::of(layout_.parts()[JoinSides::kRight].in(state));
    if (rights.bytes.empty()) return;
    RowsAggregator::of(state).forEach([&](std::int64_t /*time*/, std::string_view left) {
      detail::unpackAll(left, left_);
      rights.forEach([&](std::int64_t /*time*/, std::string_view right) {
        detail::unpackAll(right, right_);
        values_.assign({start, end});
        sides_->join(values_, left_, right_);
        values_.push_back(lastTimeBefore(end));
        emit(values_);
      });
    });
  }

  const Sides given_;
  std::optional<JoinSides> sides_;
  std::vector<ValueView> left_;
  std::vector<ValueView> right_;
  std::vector<ValueView> values_;
};

/// Each side's rows are kept in buckets as long as the interval, so that a tuple's partners are in two of them.
class IntervalJoin final : public TimeUnit {
 public:
  IntervalJoin(Sides sides, std::int64_t earliest, std::int64_t latest)
      : given_(std::move(sides)), earliest_(earliest), latest_(latest), buckets_{Buckets(latest), Buckets(-earliest)} {
    if (earliest > latest || !isUsableTime(earliest) || !isUsableTime(latest))
      fail("needs an interval whose earliest is not after its latest, both within 36,000 years");
  }

  void declareOutputFields(FieldsDeclarer& declarer) override {
    declareJoin(declarer, given_, true, {}, {"join_time"});
  }
  void declareState(StateDeclarer& state) override {
    for (const JoinSides::Side side : {JoinSides::kLeft, JoinSides::kRight}) {
      state.table(side == JoinSides::kLeft ? "left" : "right", buckets_[side].rows.table,
                  fmt::format("rows for {} to {}", earliest_, latest_), StateDeclarer::codecOf<Rows>());
      state.schedule(buckets_[side]);
    }
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    sides_.emplace(given_, context().sources(), true);
  }

  void execute(const Tuple& tuple) override {
    const JoinSides::Side side = sides_->sideOf(tuple);
    const bool isLeft = side == JoinSides::kLeft;
    if (sides_->hasNullKey(side, tuple)) return context().counter("null-keys").add();
    const std::int64_t time = timeOf(tuple, sides_->timeField(side));
    if (time < detail::microsOf(context().watermark())) return passLate(tuple, sides_->alone(side, tuple));
    const detail::CurrentKey& key = buckets_[side].rows.table.currentKey();
    static_cast<Rows*>(buckets_[side].rows.obtain(key, scopeOf(buckets_[side], time)))->add(time, tuple.views());

    const Buckets& others = buckets_[1 - side];
    const std::int64_t from = isLeft ? time + earliest_ : time - latest_;
    const std::int64_t to = from + (latest_ - earliest_);
    const auto joinTo = [&](std::int64_t otherTime, std::string_view packed) {
      if (otherTime < from || otherTime > to) return;
      detail::unpackAll(packed, other_);
      values_.clear();
      sides_->join(values_, isLeft ? tuple.views() : other_, isLeft ? other_ : tuple.views());
      values_.push_back(detail::viewOf(detail::timeAt(std::max(time, otherTime))));
      emit(values_);
    };
    for (std::int64_t scope = scopeOf(others, from); scope <= scopeOf(others, to); scope += width()) {
      if (const void* rows = others.rows.table.find(key.at(scope))) static_cast<const Rows*>(rows)->forEach(joinTo);
    }
  }

 private:
  /// A bucket's scope is the last time of a tuple that could still join it.
  struct Buckets final : ForgettingTable<Rows> {
    explicit Buckets(std::int64_t partnersUpTo) : ForgettingTable(TimeDomain::Event), reach(partnersUpTo) {}
    const std::int64_t reach;
  };

  std::int64_t width() const { return latest_ - earliest_ + 1; }
  std::int64_t scopeOf(const Buckets& buckets, std::int64_t time) const {
    return floorTo(time, width()) + width() - 1 + buckets.reach;
  }

  const Sides given_;
  const std::int64_t earliest_;
  const std::int64_t latest_;
  std::array<Buckets, 2> buckets_;
  std::optional<JoinSides> sides_;
  std::vector<ValueView> other_;
  std::vector<ValueView> values_;
};

class TableJoin final : public TimeUnit {
 public:
  TableJoin(Sides sides, Unmatched unmatched) : given_(std::move(sides)), unmatched_(unmatched) {}

  void declareOutputFields(FieldsDeclarer& declarer) override { declareJoin(declarer, given_, false, {}, {}); }
  void declareState(StateDeclarer& state) override {
    state.table("table", table_, "row", StateDeclarer::codecOf<std::string>());
    state.member("waiting", waiting_, [](Rows& own, const Rows& former, const FormerTask& task) {
      if (task.isInherited) own.bytes += former.bytes;
    });
  }
  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    const std::vector<EdgeInfo> sources = context().sources();
    sides_.emplace(given_, sources, false);
    streamKeys_ = findFields(sources.front().fields, given_[JoinSides::kLeft].keys);
    isLoading_ = sources.back().isBounded;
  }

  void execute(const Tuple& tuple) override {
    if (sides_->sideOf(tuple) == JoinSides::kLeft)
      return isLoading_ ? waiting_.add(0, tuple.views()) : lookUp(table_.currentKey(), tuple.views());
    if (!sides_->hasNullKey(JoinSides::kRight, tuple))
      *static_cast<std::string*>(table_.obtain(table_.currentKey())) = detail::packAll(tuple.views());
  }

  void onSourceEnded(const std::string& unit) override {
    if (unit != given_[JoinSides::kRight].source.unit) return;
    isLoading_ = false;
    std::vector<ValueView> values;
    std::exchange(waiting_, {}).forEach([&](std::int64_t /*time*/, std::string_view packed) {
      detail::unpackAll(packed, values);
      std::string key;
      detail::appendCanonicalKey(key, values, streamKeys_);
      lookUp(detail::storedKey(key), values);
    });
  }

 private:
  void lookUp(const detail::CurrentKey& key, Views left) {
    const auto* const row = static_cast<const std::string*>(table_.find(key));
    if (row == nullptr) context().counter("unmatched").add();
    if (row == nullptr && unmatched_ == Unmatched::Drop) return;
    detail::unpackAll(row != nullptr ? *row : std::string_view(), row_);
    values_.clear();
    sides_->join(values_, left, row_);
    emit(values_);
  }

  const Sides given_;
  const Unmatched unmatched_;
  std::optional<JoinSides> sides_;
  std::vector<std::uint32_t> streamKeys_;
  detail::KeyedTable table_{detail::ValueLayout<std::string>::ops()};
  /// The tuples that came before a table that ends by itself was whole.
  Rows waiting_;
  bool isLoading_ = false;
  std::vector<ValueView> row_;
  std::vector<ValueView> values_;
};

UnitDefinition& readBoth(UnitDefinition& unit, const JoinSide& left, const JoinSide& right) {
  return readByKeys(readByKeys(unit, left.source, left.keys), right.source, right.keys);
}

}  // namespace

UnitDefinition& TopologyBuilder::joinByWindow(std::string_view name, int tasks, const JoinSide& left,
                                              const JoinSide& right, const Window& window) {
  return readBoth(setOutput<WindowJoin>(name, tasks, Sides{left, right}, window), left, right);
}

UnitDefinition& TopologyBuilder::joinByInterval(std::string_view name, int tasks, const JoinSide& left,
                                                const JoinSide& right, std::chrono::microseconds earliest,
                                                std::chrono::microseconds latest) {
  return readBoth(setOutput<IntervalJoin>(name, tasks, Sides{left, right}, earliest.count(), latest.count()), left,
                  right);
}

UnitDefinition& TopologyBuilder::joinTable(std::string_view name, int tasks, const JoinSide& stream,
                                           const JoinSide& table, Unmatched unmatched) {
  UnitDefinition::Data definition = define<TableJoin>(name, tasks, Sides{stream, table}, unmatched);
  definition.readsTable = true;
  // The keys choose no task here, but the engine fetches their rows ahead.
  definition.subscriptions = {{stream.source.unit, stream.source.stream, Grouping::LocalOrShuffle, stream.keys},
                              {table.source.unit, table.source.stream, Grouping::All, table.keys}};
  return add(std::move(definition));
}

}  // namespace millrace
