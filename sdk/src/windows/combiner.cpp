#include "windows/combiner.h"

#include "values/key.h"
#include "values/unpacking.h"
#include "windows/fields.h"

#include "windows/window_store.h"

namespace millrace {
namespace {

using detail::ValueView;

constexpr std::size_t kMostEntries = 1 << 16;
/// The user's own states may grow with their tuples.
constexpr std::uint64_t kMostOwnTuples = 1 << 18;
constexpr std::uint64_t kTuplesToJudge = 1 << 14;
constexpr std::uint64_t kShortestPause = 1 << 20;
constexpr std::uint64_t kLongestPause = 1 << 24;

std::vector<Aggregate> withBounds(const Window& window, std::vector<Aggregate> aggregates) {
  if (window.kind == Window::Kind::Session)
    aggregates.insert(aggregates.end(), {Aggregate::min(window.timeField), Aggregate::max(window.timeField)});
  return aggregates;
}

constexpr std::uint64_t kNullKey = tagOfKey(ValueType::Null);

}  // namespace

Combiner::Combiner(Window window, const std::vector<Aggregate>& aggregates)
    : window_(std::move(window)),
      slice_(sliceOf(window_)),
      layout_(withBounds(window_, aggregates)),
      ownParts_(aggregates.size()),
      table_(layout_.ops()) {}

void Combiner::declareOutputFields(FieldsDeclarer& declarer) {
  declarer.declareFromSources([keys = window_.keys](const std::vector<EdgeInfo>& sources, FieldsDeclarer& streams) {
    streams.declare(sources.front().fields);
    std::vector<std::string> fields = keys;
    fields.insert(fields.end(), {"millrace.first", "millrace.last", "millrace.state"});
    // The key that a global grouping hashes.
    streams.declareStream(std::string(kCombinedStream), fields, {0});
  });
}

void Combiner::bind(const std::int64_t& safeFrom, Counter& executed) {
  safeFrom_ = &safeFrom;
  stage_.taken = &executed;
}

void Combiner::start(const Config& /*config*/, StreamChannel& out) {
  const std::vector<std::string> fields = context().sources().front().fields;
  layout_.bind(fields);
  fields_ = fields.size();
  stage_.timeField = findField(fields, window_.timeField);
  keyFields_ = findFields(fields, window_.keys);
  soleKey_ = keyFields_.size() == 1 ? keyFields_.front() : SIZE_MAX;
  combined_ = &out.stream(kCombinedStream);
  watermark_ = detail::microsOf(context().watermark());
  judgedAt_ = flushedAt_ = stage_.taken->get();
}

void* Combiner::stateFor(const ValueView* values) {
  const auto time = static_cast<std::int64_t>(values[stage_.timeField].word);
  if (table_.size() >= kMostEntries) flush();
  const std::int64_t safeFrom = std::max(watermark_, *safeFrom_);
  if (stage_.taken->get() < resumeAt_ || values[stage_.timeField].type != ValueType::Timestamp || !isUsableTime(time) ||
      time < safeFrom)
    return nullptr;
  if (static_cast<std::uint64_t>(time) - stage_.from >= stage_.length) {
    addWaiting();
    sliceStart_ = floorTo(time, slice_, window_.offset);
    sliceHash_ = detail::CurrentKey::hashOfScope(sliceStart_);
    stage_.from = static_cast<std::uint64_t>(std::max(sliceStart_, safeFrom));
    stage_.length = static_cast<std::uint64_t>(sliceStart_ + slice_) - stage_.from;
    // A tuple keeps a session from ending as soon as the watermark has passed it.
    flushAfter_ = std::min(flushAfter_, window_.kind == Window::Kind::Session ? sliceStart_ : sliceStart_ + slice_ - 1);
  }
  if (keyFields_.empty()) {
    if (void* state = table_.findReady({kNullKey, 0, quickHash(kNullKey, 0) + sliceHash_, {}, sliceStart_}))
      return state;
  }
  keyBytes_.assign(detail::CurrentKey::kInlineBytes, '\0');
  keyFields_.empty() ? detail::appendPacked(keyBytes_, {})
                     : detail::appendCanonicalKey(keyBytes_, {values, fields_}, keyFields_);
  detail::CurrentKey key =
      detail::keyEndingAt(keyBytes_.data() + keyBytes_.size(), keyBytes_.size() - detail::CurrentKey::kInlineBytes, 0);
  key.hash = key.bytes.size() <= detail::CurrentKey::kInlineBytes
                 ? quickHash(key.low, key.high)
                 : detail::hashBytes(key.bytes.data(), key.bytes.size());
  return table_.obtain(key.at(sliceStart_));
}

bool Combiner::isRefused(const ValueView* values) const {
  return std::ranges::any_of(plain_, [&](const PlainPart& part) { return !part.takes(values[part.field].type); });
}

void Combiner::clearStage() {
  addWaiting();
  if (table_.size() >= kMostEntries) flush();
}

void Combiner::addWaiting() {
  staged_.addTo(sliceStart_);
  const std::span tuples = std::span(waiting_).first(std::exchange(waitingCount_, 0));
  for (const Waiting& tuple : tuples) {
    const std::string_view bytes(
        reinterpret_cast<const char*>(&tuple) + detail::CurrentKey::kInlineBytes - tuple.keySize, tuple.keySize);
    auto* state = static_cast<char*>(table_.findReady({tuple.low, tuple.high, tuple.hash, {}, sliceStart_}));
    if (state == nullptr) [[unlikely]] {
      state = static_cast<char*>(table_.obtain({tuple.low, tuple.high, tuple.hash, bytes, sliceStart_}));
    }
    std::size_t index = 0;
    for (const PlainPart& part : plain_) {
      part.add(state, {tuple.types[index], tuple.words[index]});
      ++index;
    }
  }
}

[[gnu::noinline]] bool Combiner::takeInGeneral(const ValueView* values) {
  if (isRefused(values)) return false;
  auto* const state = static_cast<char*>(stateFor(values));
  stage_.taken->add();
  if (state == nullptr) {
    emit({values, fields_});
    return true;
  }
  for (const PlainPart& part : plain_) part.add(state, values[part.field]);
  return true;
}

bool Combiner::take(const ValueView* values) {
  const ValueView& time = values[stage_.timeField];
  if (time.word - stage_.from >= stage_.length || time.type != ValueType::Timestamp || soleKey_ == SIZE_MAX)
      [[unlikely]] {
    return takeInGeneral(values);
  }
  Waiting& tuple = waiting_[waitingCount_];
  // The key's packed bytes, ending at the end of `high`.
  const ValueView& key = values[soleKey_];
  if (key.isScalar() && key.type != ValueType::Double) [[likely]] {
    tuple.low = tagOfKey(key.type);
    tuple.high = key.word;
    tuple.keySize = 1 + sizeof key.word;
  } else if (key.type == ValueType::String && key.word < detail::CurrentKey::kInlineBytes) {
    tuple.low = tuple.high = 0;
    tuple.keySize = static_cast<std::uint32_t>(1 + key.word);
    detail::pack(reinterpret_cast<char*>(&tuple) + detail::CurrentKey::kInlineBytes - tuple.keySize, key);
  } else {
    return takeInGeneral(values);
  }
  tuple.hash = quickHash(tuple.low, tuple.high) + sliceHash_;
  table_.prefetchExactly(tuple.hash);
  std::size_t index = 0;
  for (const PlainPart& part : plain_) {
    const ValueView& value = values[part.field];
    if (!part.takes(value.type)) [[unlikely]] {
      return false;
    }
    tuple.types[index] = value.type;
    tuple.words[index++] = value.word;
  }
  stage_.taken->add();
  if (++waitingCount_ < kWaitingTuples) return true;
  clearStage();
  // Tuples like this one need not come this far.
  if (key.isScalar() && fields_ <= detail::Stage::kMostFields) staged_.admit({values, fields_}, soleKey_);
  return true;
}

void Combiner::execute(const Tuple& tuple) {
  // What the window would refuse goes to it, where it is a poison tuple like any other.
  void* const state = isRefused(tuple.views().data()) ? nullptr : stateFor(tuple.views().data());
  state != nullptr ? layout_.add(state, tuple) : emit(tuple.views());
  if (!layout_.isPlain() && stage_.taken->get() - flushedAt_ >= kMostOwnTuples) flush();
}

void Combiner::onWatermark(Timestamp watermark) {
  watermark_ = detail::microsOf(watermark);
  stage_.length = 0;
  if (watermark_ > flushAfter_) flush();
}

void Combiner::flush() {
  addWaiting();
  const std::vector<StateLayout::Part>& parts = layout_.parts();
  const auto stream = std::make_shared<StreamInfo>();
  std::vector<ValueView> values;
  detail::ByteWriter states;
  table_.visitKeys([&](const detail::CurrentKey& key, void* state) {
    keyFields_.empty() ? values.clear() : detail::unpackAll(key.bytes, values);
    for (const std::size_t bound : {ownParts_, ownParts_ + 1}) {
      const bool isKept = bound < parts.size();
      values.push_back({ValueType::Timestamp, isKept ? *static_cast<const std::uint64_t*>(parts[bound].in(state))
                                                     : static_cast<std::uint64_t>(key.scope)});
    }
    states.clear();
    for (const StateLayout::Part& part : std::span(parts).first(ownParts_))
      part.aggregator->write(states, part.in(state));
    values.push_back({ValueType::Bytes, states.bytes().size(), states.bytes().data()});
    combined_->emit(Tuple(*stream, values));
  });
  entriesSent_ += table_.size();
  table_.clear();
  staged_.forgetStates();
  flushAfter_ = detail::kEndOfTime;
  stage_.length = 0;

  flushedAt_ = stage_.taken->get();
  if (flushedAt_ < judgedAt_ + kTuplesToJudge) return;
  // An entry costs about as much as two tuples that are passed on.
  const bool pays = 2 * std::exchange(entriesSent_, 0) < flushedAt_ - judgedAt_;
  pause_ = pays ? 0 : std::clamp(2 * pause_, kShortestPause, kLongestPause);
  judgedAt_ = resumeAt_ = flushedAt_ + pause_;
}

}  // namespace millrace
