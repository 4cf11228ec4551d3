#pragma once

#include <string>

namespace millrace {

/// Whether the name of a setting, or some of its value, looks like a secret's.
bool namesSecret(const std::string& name);

/// A setting's value for showing: `***` if its name or any part of it looks like a secret's.
std::string masked(const std::string& name, const std::string& value);

}  // namespace millrace
