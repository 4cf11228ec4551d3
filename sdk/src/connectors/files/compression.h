#pragma once

#include <millrace/file_output.h>

#include <memory>
#include <string>
#include <string_view>

#include "connectors/records/byte_source.h"

namespace millrace {

/// `isCompressed` needs this much of a file, or all of it.
inline constexpr std::size_t kMagicBytes = 10;
/// With gzip, Zstandard, bzip2 or xz.
bool isCompressed(std::string_view head);

/// `name` without an extension such as `.gz`.
std::string_view withoutCompression(std::string_view name);

/// The source's bytes, decompressed if they are compressed. `name` is for messages.
std::unique_ptr<ByteSource> decompressed(std::unique_ptr<ByteSource> source, std::string name);

/// One whole member or frame. Several in a row read as one.
std::string compress(std::string_view bytes, FileOutput::Compression compression);

}  // namespace millrace
