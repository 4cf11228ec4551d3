#include <millrace/topology_builder.h>

#include "windows/fields.h"
#include "windows/forgetting_table.h"
#include "windows/time_unit.h"

namespace millrace {
namespace {

/// Lets a tuple through unless one of its key that is less than `within` away, either way, has been. There is at most
/// one such in each stretch of that length, so three are looked at.
class Deduplicator final : public TimeUnit {
 public:
  explicit Deduplicator(Deduplication how)
      : how_(std::move(how)),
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
      findField(sources.front().fields, time);
      streams.declareStream(std::string(kLateTuples), sources.front().fields);
    });
  }

  void declareState(StateDeclarer& state) override {
    if (within_ == 0) return state.keyed("seen", seen_);
    state.table("recent", recent_.rows.table, fmt::format("times within {} on '{}'", within_, how_.time),
                StateDeclarer::codecOf<std::int64_t>());
    state.schedule(recent_);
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
    const std::int64_t time = timeField_ ? timeOf(tuple, *timeField_) : detail::microsOf(context().now());
    const detail::CurrentKey& key = recent_.rows.table.currentKey();
    const std::int64_t own = floorTo(time, within_) + 2 * within_;
    for (const std::int64_t scope : {own, own - within_, own + within_}) {
      const auto* const passed = static_cast<const std::int64_t*>(recent_.rows.table.find(key.at(scope)));
      if (passed != nullptr && std::abs(*passed - time) < within_) return duplicates_->add();
    }
    // What it is a duplicate of may have been forgotten.
    if (timeField_ && time < detail::microsOf(context().watermark())) return passLate(tuple, tuple.views());
    *static_cast<std::int64_t*>(recent_.rows.obtain(key, own)) = time;
    channel().emit(tuple);
  }

 private:
  const Deduplication how_;
  const std::int64_t within_;
  std::optional<std::size_t> timeField_;
  KeyedValue<bool> seen_;
  ForgettingTable<std::int64_t> recent_;
  Counter* duplicates_ = nullptr;
};

}  // namespace

UnitDefinition& TopologyBuilder::deduplicate(std::string_view name, int tasks, const Source& source,
                                             const Deduplication& how) {
  return setOutput<Deduplicator>(name, tasks, how).fieldsGrouping(source.unit, source.stream, how.keys);
}

}  // namespace millrace
