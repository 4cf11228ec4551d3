#include <millrace/aggregate.h>
#include <xxhash.h>

#include <map>
#include <set>

#include "values/key.h"
#include "values/unpacking.h"
#include "windows/fields.h"
#include "windows/plain_states.h"
#include "windows/sketches.h"

namespace millrace {
namespace {

using detail::Aggregator;
using detail::AggregatorOf;
using detail::ValueView;

class Count final : public AggregatorOf<std::int64_t> {
 public:
  Count() { kind = Kind::Count; }
  void add(void* state, const Tuple& /*tuple*/) const override { ++of(state); }
  void merge(void* state, const void* from) const override { of(state) += of(from); }
  Value result(const void* state) const override { return of(state); }
};

/// One that looks at one field, with a state that has `merge`.
template <class State>
class OfField : public AggregatorOf<State> {
 public:
  /// `function` names it in errors and in its form.
  OfField(std::string function, std::string name) : function_(std::move(function)), name_(std::move(name)) {}

  void bind(const std::vector<std::string>& fields) override { this->field = findField(fields, name_); }
  std::string form() const override { return fmt::format("{} of {}", function_, name_); }
  void merge(void* state, const void* from) const override { this->of(state).merge(this->of(from)); }

 protected:
  const ValueView& valueIn(const Tuple& tuple, bool (*accepts)(ValueType)) const {
    const ValueView& value = tuple.views()[this->field];
    if (!accepts(value.type)) {
      fail("cannot take the {}, which is the {} {}; where it comes from a file, declare its type", form(),
           toString(value.type), detail::toValue(value).toString().substr(0, 60));
    }
    return value;
  }

 private:
  const std::string function_;
  const std::string name_;
};

template <class State, Aggregator::Kind PlainKind>
class Plain final : public OfField<State> {
 public:
  Plain(std::string function, std::string name) : OfField<State>(std::move(function), std::move(name)) {
    this->kind = PlainKind;
  }

  void add(void* state, const Tuple& tuple) const override {
    this->of(state).add(this->valueIn(tuple, State::accepts));
  }
  Value result(const void* state) const override { return resultOf(this->of(state)); }

 private:
  Value resultOf(const SumState& sum) const {
    if (sum.seen != SumState::kInts) return sum.seen == 0 ? Value() : sum.total();
    if (sum.carries != 0) failFatally("the {} does not fit a 64-bit integer; emit the field as a double", this->form());
    return sum.whole;
  }
  static Value resultOf(const MeanState& mean) {
    return mean.count == 0 ? Value() : mean.sum.total() / static_cast<double>(mean.count);
  }
  template <bool IsMax>
  static Value resultOf(const ExtremeState<IsMax>& extreme) {
    return detail::toValue({extreme.type, extreme.word});
  }
};

struct Ranked {
  ExtremeState<true> rank;
  std::string values;

  /// Ties go by the tuples' bytes, so that their order does not matter.
  bool operator<(const Ranked& other) const {
    const ValueView own{rank.type, rank.word};
    const ValueView theirs{other.rank.type, other.rank.word};
    return rank.isLess(theirs, own) || (!rank.isLess(own, theirs) && values < other.values);
  }
};

struct TopState {
  std::multiset<Ranked> best;

  void merge(const TopState& other) { best.insert(other.best.begin(), other.best.end()); }
};

class Top final : public OfField<TopState> {
 public:
  Top(int most, std::string name)
      : OfField(fmt::format("top {}", most), std::move(name)), most_(static_cast<std::size_t>(most)) {
    if (most < 1) fail("asks for the top {}; it must be at least 1", most);
  }

  void bind(const std::vector<std::string>& fields) override {
    OfField::bind(fields);
    fields_ = fields;
  }
  void add(void* state, const Tuple& tuple) const override {
    ExtremeState<true> rank;
    const ValueView& value = valueIn(tuple, rank.accepts);
    rank.add(value);
    std::multiset<Ranked>& best = of(state).best;
    if (rank.type == ValueType::Null ||
        (best.size() == most_ && rank.isLess(value, {best.rbegin()->rank.type, best.rbegin()->rank.word})))
      return;
    best.insert({rank, detail::packAll(tuple.views())});
    cut(best);
  }
  void merge(void* state, const void* from) const override {
    OfField::merge(state, from);
    cut(of(state).best);
  }
  Value result(const void* state) const override {
    List rows;
    std::vector<ValueView> values;
    for (const Ranked& ranked : of(state).best) {
      detail::unpackAll(ranked.values, values);
      Map row;
      for (std::size_t i = 0; i < values.size(); ++i) row.emplace(fields_.at(i), detail::toValue(values[i]));
      rows.emplace_back(std::move(row));
    }
    return rows;
  }

 private:
  void cut(std::multiset<Ranked>& best) const {
    while (best.size() > most_) best.erase(std::prev(best.end()));
  }

  const std::size_t most_;
  std::vector<std::string> fields_;
};

struct DistinctValues {
  std::set<std::string> values;

  void add(std::string canonical) { values.insert(std::move(canonical)); }
  void merge(const DistinctValues& other) { values.insert(other.values.begin(), other.values.end()); }
  std::int64_t count() const { return std::ssize(values); }
};

template <class State>
class Distinct final : public OfField<State> {
 public:
  Distinct(std::string function, std::string name) : OfField<State>(std::move(function), std::move(name)) {
    this->isLarge = std::same_as<State, DistinctValues>;
  }

  void add(void* state, const Tuple& tuple) const override {
    if (tuple.isNull(this->field)) return;
    std::string canonical;
    detail::appendCanonicalKey(canonical, tuple.views(), std::array{static_cast<std::uint32_t>(this->field)});
    if constexpr (std::same_as<State, DistinctValues>) {
      this->of(state).add(std::move(canonical));
    } else {
      this->of(state).add(XXH3_64bits(canonical.data(), canonical.size()));
    }
  }
  Value result(const void* state) const override { return this->of(state).count(); }
};

class Quantile final : public OfField<QuantileSketch> {
 public:
  Quantile(double share, std::string name) : OfField("quantile", std::move(name)), share_(share) {
    if (!(share >= 0 && share <= 1)) fail("asks for the quantile {}; it must be from 0 to 1", share);
  }

  void add(void* state, const Tuple& tuple) const override {
    if (const ValueView& value = valueIn(tuple, isNumberOrNull); value.type != ValueType::Null)
      of(state).add(asNumber(value));
  }
  Value result(const void* state) const override { return detail::convertToValue(of(state).quantile(share_)); }

 private:
  const double share_;
};

template <class Made, class... Arguments>
Aggregate named(std::string name, Arguments... arguments) {
  return {std::move(name),
          [... arguments = std::move(arguments)] { return std::unique_ptr<Aggregator>(new Made(arguments...)); }};
}

}  // namespace

using Kind = Aggregator::Kind;

Aggregate Aggregate::count() { return named<Count>("count"); }
Aggregate Aggregate::sum(std::string field) {
  return named<Plain<SumState, Kind::Sum>>("sum", "sum", std::move(field));
}
Aggregate Aggregate::mean(std::string field) {
  return named<Plain<MeanState, Kind::Mean>>("mean", "mean", std::move(field));
}
Aggregate Aggregate::min(std::string field) {
  return named<Plain<ExtremeState<false>, Kind::Min>>("min", "min", std::move(field));
}
Aggregate Aggregate::max(std::string field) {
  return named<Plain<ExtremeState<true>, Kind::Max>>("max", "max", std::move(field));
}
Aggregate Aggregate::top(int n, std::string field) { return named<Top>("top", n, std::move(field)); }
Aggregate Aggregate::distinct(std::string field) {
  return named<Distinct<DistinctValues>>("distinct", "distinct count", std::move(field));
}

Aggregate Aggregate::approximateDistinct(std::string field) {
  return named<Distinct<DistinctSketch>>("distinct", "approximate distinct count", std::move(field));
}

Aggregate Aggregate::quantile(double share, std::string field) {
  return named<Quantile>(fmt::format("p{:g}", 100 * share), share, std::move(field));
}

}  // namespace millrace
