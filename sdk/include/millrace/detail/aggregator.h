#pragma once

#include <millrace/detail/state_codec.h>
#include <millrace/tuple.h>

#include <memory>
#include <new>
#include <string>
#include <vector>

namespace millrace::detail {

/// One aggregate of a window, working on states that live elsewhere.
class Aggregator {
 public:
  /// Those that are added without a call.
  enum class Kind { Other, Count, Sum, Mean, Min, Max };

  virtual ~Aggregator() = default;

  /// Finds its fields among those of the tuples, and throws if one is missing.
  virtual void bind(const std::vector<std::string>& /*fields*/) {}

  virtual std::size_t size() const = 0;
  virtual bool isTrivial() const = 0;
  /// Equal for aggregates whose stored states mean the same.
  virtual std::string form() const = 0;
  virtual void construct(void* state) const = 0;
  virtual void destroy(void* state) const = 0;
  virtual void moveAndDestroy(void* from, void* to) const = 0;
  virtual void write(ByteWriter& out, void* state) const = 0;
  virtual void read(ByteReader& in, void* state) const = 0;

  virtual void add(void* state, const Tuple& tuple) const = 0;
  /// `from` has the later tuples, where there is an order.
  virtual void merge(void* state, const void* from) const = 0;
  virtual Value result(const void* state) const = 0;

  Kind kind = Kind::Other;
  /// For those kinds.
  std::size_t field = 0;
  /// Its state grows with its tuples, so merging ahead of time gains nothing.
  bool isLarge = false;
};

template <class State>
class AggregatorOf : public Aggregator {
  static_assert(alignof(State) <= 8, "an aggregate's state must not need more than 8-byte alignment");

 public:
  std::size_t size() const override { return sizeof(State); }
  bool isTrivial() const override { return std::is_trivially_copyable_v<State>; }
  std::string form() const override { return stateForm<State>(); }
  void construct(void* state) const override { new (state) State(); }
  void destroy(void* state) const override { of(state).~State(); }
  void moveAndDestroy(void* from, void* to) const override {
    new (to) State(std::move(of(from)));
    destroy(from);
  }
  void write(ByteWriter& out, void* state) const override { Codec<State>::write(out, of(state)); }
  void read(ByteReader& in, void* state) const override { Codec<State>::read(in, of(state)); }

 protected:
  static State& of(void* state) { return *static_cast<State*>(state); }
  static const State& of(const void* state) { return *static_cast<const State*>(state); }
};

template <class State>
class OwnAggregator final : public AggregatorOf<State> {
 public:
  void add(void* state, const Tuple& tuple) const override { this->of(state).add(tuple); }
  void merge(void* state, const void* from) const override { this->of(state).merge(this->of(from)); }
  Value result(const void* state) const override { return convertToValue(this->of(state).result()); }
};

}  // namespace millrace::detail
