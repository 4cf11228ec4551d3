#include <algorithm>

#include "windows/combiner.h"
#include "windows/fields.h"
#include "windows/rows.h"
#include "windows/window_unit.h"

namespace millrace {
namespace {

/// A window over one stream.
class StreamWindow : public WindowUnit {
 public:
  void declareOutputFields(FieldsDeclarer& declarer) override {
    declarer.declareFromSources([window = window_, aggregates = aggregates_, fields = outputFields_](
                                    const std::vector<EdgeInfo>& sources, FieldsDeclarer& streams) {
      StateLayout(aggregates).bind(sources.front().fields);
      streams.declare(fields);
      if (window.timeField.empty()) return;
      findTimeField(sources.front().fields, window.timeField);
      streams.declareStream(std::string(kLateTuples), sources.front().fields);
    });
  }

  void start(const Config& /*config*/, StreamChannel& /*out*/) override {
    source_ = context().sources().front();
    layout_.bind(source_.fields);
    if (!window_.timeField.empty()) timeField_ = findField(source_.fields, window_.timeField);
  }

 protected:
  StreamWindow(Window window, const std::vector<Aggregate>& aggregates, std::vector<std::string> outputFields)
      : WindowUnit(std::move(window), aggregates), aggregates_(aggregates), outputFields_(std::move(outputFields)) {}

  EdgeInfo source_;
  std::size_t timeField_ = 0;

 private:
  const std::vector<Aggregate> aggregates_;
  const std::vector<std::string> outputFields_;
};

class AggregateWindow final : public StreamWindow {
 public:
  AggregateWindow(const Window& window, const std::vector<Aggregate>& aggregates)
      : StreamWindow(window, aggregates, resultFields(window, aggregates)),
        combined_(layout_, 1),
        results_(aggregates.size()),
        storage_(aggregates.size()) {}

  void execute(const Tuple& tuple) override {
    if (&tuple.fields() == timedFields_) {
      const detail::ValueView& time = tuple.views()[timeField_];
      void* const state = time.type == ValueType::Timestamp ? findOpen(static_cast<std::int64_t>(time.word)) : nullptr;
      if (state != nullptr) return layout_.add(state, tuple);
    }
    executeInGeneral(tuple);
  }

 private:
  [[gnu::noinline]] void executeInGeneral(const Tuple& tuple) {
    if (&tuple.fields() != lastFields_) {
      lastFields_ = &tuple.fields();
      isCombined_ = tuple.sourceStream() != source_.stream;
      if (!isCombined_ && !window_.timeField.empty()) timedFields_ = lastFields_;
    }
    if (isCombined_) return mergeCombined(tuple);
    const std::int64_t time = timeIn(tuple, timeField_);
    if (!addAt(time, time, [&](void* state) { layout_.add(state, tuple); })) passLate(tuple, tuple.views());
  }

  static std::vector<std::string> resultFields(const Window& window, const std::vector<Aggregate>& aggregates) {
    std::vector<std::string> fields{"window_start", "window_end"};
    fields.insert(fields.end(), window.keys.begin(), window.keys.end());
    std::ranges::transform(aggregates, std::back_inserter(fields), &Aggregate::name);
    if (window.kind != Window::Kind::Count) fields.emplace_back("window_time");
    return fields;
  }

  void mergeCombined(const Tuple& tuple) {
    const std::size_t first = window_.keys.size();
    detail::ByteReader in(tuple.getBytes(first + 2));
    layout_.read(in, combined_.renew());
    if (!addAt(timeOf(tuple, first), timeOf(tuple, first + 1),
               [&](void* state) { layout_.merge(state, combined_.at()); }))
      fail("tuples that were combined have come after their window closed, which should never be");
  }

  void onResult(Views key, const detail::ValueView& start, const detail::ValueView& end, const void* state) override {
    values_.assign({start, end});
    values_.insert(values_.end(), key.begin(), key.end());
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const StateLayout::Part& part = layout_.parts()[i];
      storage_[i].clear();
      values_.push_back(detail::viewOf(results_[i] = part.aggregator->result(part.in(state)), storage_[i]));
    }
    if (window_.kind != Window::Kind::Count) values_.push_back(lastTimeBefore(end));
    emit(values_);
  }

  /// Stands for the stream of the last tuple.
  const void* lastFields_ = nullptr;
  /// And for that of the source's own tuples, if they have an event time.
  const void* timedFields_ = nullptr;
  bool isCombined_ = false;
  States combined_;
  std::vector<Value> results_;
  std::vector<std::string> storage_;
  std::vector<detail::ValueView> values_;
};

class ContentsWindow final : public StreamWindow {
 public:
  ContentsWindow(const Window& window, std::vector<std::string> fields, WindowFunction function)
      : StreamWindow(window, {rowsAggregate()}, std::move(fields)), function_(std::move(function)) {}

  void start(const Config& config, StreamChannel& out) override {
    StreamWindow::start(config, out);
    tupleInfo_->unit = source_.fromUnit;
    tupleInfo_->stream = source_.stream;
    tupleInfo_->fields = source_.fields;
    *keyInfo_ = *tupleInfo_;
    keyInfo_->fields = window_.keys;
  }

  void execute(const Tuple& tuple) override {
    const std::int64_t time = timeIn(tuple, timeField_);
    if (!addAt(time, time, [&](void* state) { RowsAggregator::of(state).add(time, tuple.views()); }))
      passLate(tuple, tuple.views());
  }

 private:
  void onResult(Views key, const detail::ValueView& start, const detail::ValueView& end, const void* state) override {
    std::vector<std::pair<std::int64_t, std::string_view>> rows;
    RowsAggregator::of(state).forEach(
        [&](std::int64_t time, std::string_view values) { rows.emplace_back(time, values); });
    // Ties go by their bytes, so that the order in which they came does not show.
    if (!window_.timeField.empty()) std::ranges::sort(rows);
    std::vector<OwnedTuple> tuples;
    tuples.reserve(rows.size());
    std::vector<detail::ValueView> values;
    for (const auto& [time, packed] : rows) {
      detail::unpackAll(packed, values);
      tuples.emplace_back(Tuple(*tupleInfo_, values));
    }
    function_({Tuple(*keyInfo_, key), detail::toValue(start), detail::toValue(end), tuples}, channel());
  }

  const WindowFunction function_;
  const std::shared_ptr<StreamInfo> tupleInfo_ = std::make_shared<StreamInfo>();
  const std::shared_ptr<StreamInfo> keyInfo_ = std::make_shared<StreamInfo>();
};

/// A mistake in the window is left for its own unit to report.
bool canCombine(const Window& window, const std::vector<Aggregate>& aggregates) {
  try {
    checkWindow(window);
    return window.combines && !window.timeField.empty() && !StateLayout(aggregates).isLarge();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

UnitDefinition& TopologyBuilder::window(std::string_view name, int tasks, const Source& source, const Window& window,
                                        const std::vector<Aggregate>& aggregates) {
  UnitDefinition::Data definition = define<AggregateWindow>(name, tasks, window, aggregates);
  if (!canCombine(window, aggregates)) return readByKeys(add(std::move(definition)), source, window.keys);
  UnitDefinition::Data combining = define<Combiner>(std::string(name) + "-combine", 1, window, aggregates);
  combining.followsSource = true;
  const std::string combiner = add(std::move(combining)).localOrShuffleGrouping(source.unit, source.stream).data().name;
  return readByKeys(readByKeys(add(std::move(definition)), combiner, window.keys),
                    {combiner, std::string(kCombinedStream)}, window.keys);
}

UnitDefinition& TopologyBuilder::window(std::string_view name, int tasks, const Source& source, const Window& window,
                                        std::vector<std::string> fields, WindowFunction function) {
  return readByKeys(setOutput<ContentsWindow>(name, tasks, window, std::move(fields), std::move(function)), source,
                    window.keys);
}

}  // namespace millrace
