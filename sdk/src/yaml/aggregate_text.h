#pragma once

#include <millrace/aggregate.h>

#include <string>

namespace millrace::yaml {

/// From text such as `count`, `sum(total) as revenue`, `top3(price)` or `p99.9(latency)`.
Aggregate parseAggregate(const std::string& text);

}  // namespace millrace::yaml
