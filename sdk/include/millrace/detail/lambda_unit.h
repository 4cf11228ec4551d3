#pragma once

#include <millrace/unit.h>

#include <functional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// The units behind `TopologyBuilder::map`, `filter`, `flatMap` and `forEach`.
namespace millrace::detail {

enum class Step { Map, Filter, FlatMap, ForEach };

/// A `std::function` hides whether what it holds is mutable.
template <class Function>
inline constexpr bool kIsOpaque = false;
template <class Signature>
inline constexpr bool kIsOpaque<std::function<Signature>> = true;

template <Step Kind, class Function>
class LambdaUnit final : public IOutput {
 public:
  LambdaUnit(std::vector<std::string> fields, Function function)
      : fields_(std::move(fields)), function_(std::move(function)) {}

  void declareOutputFields(FieldsDeclarer& declarer) override {
    if constexpr (Kind == Step::Filter) declarer.declareSameAsInput();
    if constexpr (Kind == Step::Map || Kind == Step::FlatMap) declarer.declare(fields_);
  }

  void declareState(StateDeclarer& state) override {
    if (!isConstant()) state.leaveUndeclared();
  }

  void execute(const Tuple& tuple) override {
    if constexpr (Kind == Step::Map) emitResult(function_(tuple));
    if constexpr (Kind == Step::FlatMap) function_(tuple, channel());
    if constexpr (Kind == Step::ForEach) function_(tuple);
    if constexpr (Kind == Step::Filter) {
      if (function_(tuple)) channel().emit(tuple);
    }
  }

 private:
  static constexpr bool isConstant() {
    if constexpr (Kind == Step::FlatMap) {
      return !kIsOpaque<Function> && std::is_invocable_v<const Function&, const Tuple&, StreamChannel&>;
    } else {
      return !kIsOpaque<Function> && std::is_invocable_v<const Function&, const Tuple&>;
    }
  }

  template <class Result>
  void emitResult(const Result& result) {
    if constexpr (requires { std::tuple_size<Result>::value; } && !std::ranges::range<Result>) {
      std::apply([this](const auto&... values) { channel().emit(values...); }, result);
    } else {
      channel().emit(result);
    }
  }

  std::vector<std::string> fields_;
  Function function_;
};

}  // namespace millrace::detail
