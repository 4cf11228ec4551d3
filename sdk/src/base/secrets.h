#pragma once

#include <string>

namespace millrace {

/// A setting's value for showing: `***` if its name or any part of it looks like a secret's.
std::string masked(const std::string& name, const std::string& value);

}  // namespace millrace
