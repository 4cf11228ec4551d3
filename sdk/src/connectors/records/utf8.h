#pragma once

#include <string_view>

namespace millrace {

bool isUtf8(std::string_view text);

}  // namespace millrace
