#include <millrace/topology_builder.h>

#include <array>

#include "values/unpacking.h"
#include "windows/fields.h"
#include "windows/forgetting_table.h"
#include "windows/time_unit.h"

namespace millrace {
namespace {

/// Lets a tuple through unless one of its key that is less than `within` away has been. There is at most one such in
/// each stretch of that length, so three are looked at. In event time, tuples wait for the watermark and are judged in
/// order.
class Deduplicator final : public TimeUnit, private detail::Scheduled {
 public:
  explicit Deduplicator(Deduplication how)
      : Scheduled(TimeDomain::Event),
        how_(std::move(how)),
        within_(how_.within.count()),
        recent_(how_.time.empty() ? TimeDomain::Processing : TimeDomain::Event) {
    if (how_.keys.empty()) fail("needs the keys that tell duplicates");
    if (within_ < 0 || !isUsableTime(within_) || (within_ == 0 && !how_.time.empty()))
      fail("needs a 'within' above 0 and below 36,000 years, or neither that nor a time");
  }

  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declareFromSources([time = how_.time](const std::vector<EdgeInfo>& sources, FieldsDeclarer& streams) {
      streams.declare(sources.front().fields, sources.front().declaredKeys);
      if (time.empty()) return;
      findTimeField(sources.front().fields, time);
      streams.declareStream(std::string(kLateTuples), sources.front().fields);
    });
  }

  void declareState(StateDeclarer& state) override {
    if (within_ == 0) return state.keyed("seen", seen_);
    state.table("recent", recent_.rows.table, fmt::format("times within {} on '{}'", within_, how_.time),
                StateDeclarer::codecOf<std::int64_t>());
    state.schedule(recent_);
    if (how_.time.empty()) return;
    state.table("waiting", waiting_.table, "row", StateDeclarer::codecOf<std::string>());
    state.schedule(*this);
  }

  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    duplicates_ = &context().counter("duplicates");
    if (!how_.time.empty()) timeField_ = findField(context().sources().front().fields, how_.time);
  }

  void execute(const Tuple& tuple) override {
    if (within_ == 0) {
      if (seen_.find() != nullptr) return duplicates_->add();
      seen_.value() = true;
      return channel().emit(tuple);
    }
    const detail::CurrentKey& key = recent_.rows.table.currentKey();
    if (!timeField_) return pass(key, detail::microsOf(context().now()), tuple.views());
    const std::int64_t time = timeOf(tuple, *timeField_);
    if (isDuplicate(key, time)) return duplicates_->add();
    // What it is a duplicate of may have been forgotten.
    if (time < detail::microsOf(context().watermark())) return passLate(tuple, tuple.views());
    std::string row = detail::packAll(tuple.views());
    std::string& held = *static_cast<std::string*>(waiting_.obtain(key, time));
    if (!held.empty()) duplicates_->add();
    // Ties go by their bytes, so that the order in which they came does not show.
    if (held.empty() || row < held) held = std::move(row);
  }

 private:
  std::int64_t scopeOf(std::int64_t time) const { return floorTo(time, within_) + 2 * within_; }

  bool isDuplicate(const detail::CurrentKey& key, std::int64_t time) {
    const std::int64_t own = scopeOf(time);
    return std::ranges::any_of(std::array{own, own - within_, own + within_}, [&](std::int64_t scope) {
      const auto* const passed = static_cast<const std::int64_t*>(recent_.rows.table.find(key.at(scope)));
      return passed != nullptr && std::abs(*passed - time) < within_;
    });
  }

  void pass(const detail::CurrentKey& key, std::int64_t time, Views values) {
    if (isDuplicate(key, time)) return duplicates_->add();
    *static_cast<std::int64_t*>(recent_.rows.obtain(key, scopeOf(time))) = time;
    emit(values);
  }

  void attach(IOutput& /*unit*/, TaskContext& /*context*/) override { waiting_.rebuildAgenda(); }
  std::int64_t nextDue() const override { return waiting_.agenda.next(); }
  void runNext() override {
    waiting_.takeNext([this](const detail::CurrentKey& key) {
      detail::unpackAll(*static_cast<const std::string*>(waiting_.table.find(key)), values_);
      pass(key.at(0), key.scope, values_);
      waiting_.table.erase(key);
    });
  }

  const Deduplication how_;
  const std::int64_t within_;
  std::optional<std::size_t> timeField_;
  KeyedValue<bool> seen_;
  ForgettingTable<std::int64_t> recent_;
  detail::TimedTable waiting_{detail::ValueLayout<std::string, true>::ops()};
  std::vector<detail::ValueView> values_;
  Counter* duplicates_ = nullptr;
};

}  // namespace

UnitDefinition& TopologyBuilder::deduplicate(std::string_view name, int tasks, const Source& source,
                                             const Deduplication& how) {
  return setOutput<Deduplicator>(name, tasks, how).fieldsGrouping(source.unit, source.stream, how.keys);
}

}  // namespace millrace
