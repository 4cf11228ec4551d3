#include "yaml/aggregate_text.h"

#include <re2/re2.h>

#include <map>

#include "base/fail.h"
#include "yaml/document.h"

namespace millrace::yaml {
namespace {

Aggregate aggregateOf(const std::string& text, const std::string& function, const std::string& field) {
  static const std::map<std::string, Aggregate (*)(std::string)> kPlain{
      {"sum", Aggregate::sum},           {"mean", Aggregate::mean},
      {"min", Aggregate::min},           {"max", Aggregate::max},
      {"distinct", Aggregate::distinct}, {"approximate-distinct", Aggregate::approximateDistinct}};
  if (function == "count" && !field.empty()) fail("the aggregate '{}' takes no field: it counts tuples", text);
  if (function == "count") return Aggregate::count();
  int count = 0;
  double percent = 0;
  const bool isTop = RE2::FullMatch(function, R"(top(\d+))", &count);
  const bool isQuantile = RE2::FullMatch(function, R"(p([\d.]+))", &percent);
  if (!isTop && !isQuantile && !kPlain.contains(function)) {
    std::vector<std::string> names{"count", "top3", "p99"};
    for (const auto& [name, make] : kPlain) names.push_back(name);
    fail("the aggregate '{}' has no function that is known{}", text, advice(function, names));
  }
  if (field.empty()) fail("the aggregate '{}' needs a field, as in {}(FIELD)", text, function);
  if (isQuantile) return Aggregate::quantile(percent / 100, field).as(function);
  return isTop ? Aggregate::top(count, field) : kPlain.at(function)(field);
}

}  // namespace

Aggregate parseAggregate(const std::string& text) {
  std::string function;
  std::string field;
  std::string name;
  if (!RE2::FullMatch(text, R"(\s*([\w.-]+)\s*(?:\(\s*(.*?)\s*\))?(?:\s+as\s+(.+?))?\s*)", &function, &field, &name))
    fail("the aggregate '{}' is not of the form FUNCTION(FIELD) as NAME", text);
  const Aggregate aggregate = aggregateOf(text, function, field);
  return name.empty() ? aggregate : aggregate.as(name);
}

}  // namespace millrace::yaml
