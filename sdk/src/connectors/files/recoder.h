#pragma once

#include <memory>
#include <string>

#include "connectors/records/byte_source.h"

namespace millrace {

/// The source's text as UTF-8, or as it is if `encoding` is empty. Throws for an encoding that iconv does not know.
std::unique_ptr<ByteSource> recoded(std::unique_ptr<ByteSource> source, const std::string& encoding, std::string name);

}  // namespace millrace
