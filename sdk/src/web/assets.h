#pragma once

#include <string_view>

namespace millrace::web {

/// A file of the dashboard, which is built into the library.
std::string_view asset(std::string_view name);

}  // namespace millrace::web
