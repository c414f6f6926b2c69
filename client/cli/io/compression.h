#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "client/cli/io/formats.h"

namespace sortwire::cli {

// Fills some of the target, and returns how much. That is 0 only at the end.
using Read = std::function<size_t(std::span<char>)>;
// Takes no bytes only at the end.
using Write = std::function<void(std::string_view)>;

// What it returns throws InvalidArgument with `complaint` if the data is damaged or cut short.
Read decompressing(Compression compression, Read read, const std::string& complaint);
Write compressing(Compression compression, Write write);

}  // namespace sortwire::cli
