#include "client/cli/io/compression.h"

#include <boost/iostreams/close.hpp>
#include <boost/iostreams/concepts.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filter/zstd.hpp>

namespace sortwire::cli {
namespace {

namespace io = boost::iostreams;

constexpr int kBufferBytes = 1 << 16;

struct Source : io::source {
  Read from;

  std::streamsize read(char* target, std::streamsize size) const {
    const size_t count = from({target, static_cast<size_t>(size)});
    return count == 0 ? -1 : static_cast<std::streamsize>(count);
  }
};

struct Sink : io::sink {
  Write to;

  std::streamsize write(const char* bytes, std::streamsize size) const {
    if (size != 0) to({bytes, static_cast<size_t>(size)});
    return size;
  }
};

bool has_ended_well(const auto& /*filter*/) { return true; }

// Boost takes zstd data that is cut short for whole. Only after a whole frame are more bytes taken for the
// start of another, and refused as that.
bool has_ended_well(io::zstd_decompressor& filter) {
  constexpr int kUnknownPrefix = -10;
  const std::string_view more = "not a frame";
  std::array<char, 64> room{};
  const char* source = more.data();
  char* target = room.data();
  try {
    filter.filter().filter(source, more.data() + more.size(), target, room.data() + room.size(), false);
  } catch (const io::zstd_error& error) {
    return error.error() == kUnknownPrefix;
  }
  return false;
}

Read reading_through(auto filter, Read read, const std::string& complaint) {
  return [filter, source = Source{{}, std::move(read)}, complaint](std::span<char> target) mutable -> size_t {
    try {
      const std::streamsize count = filter.read(source, target.data(), std::ssize(target));
      if (count > 0 || has_ended_well(filter)) return std::max<std::streamsize>(count, 0);
    } catch (const std::ios_base::failure&) {
      throw InvalidArgument(complaint);
    }
    throw InvalidArgument(complaint);
  };
}

Write writing_through(auto filter, Write write) {
  return [filter, sink = Sink{{}, std::move(write)}](std::string_view bytes) mutable {
    filter.write(sink, bytes.data(), static_cast<std::streamsize>(bytes.size()));
    if (bytes.empty()) filter.close(sink, std::ios_base::out);
  };
}

}  // namespace

Read decompressing(Compression compression, Read read, const std::string& complaint) {
  switch (compression) {
    case Compression::kGzip:
      return reading_through(io::gzip_decompressor(io::gzip::default_window_bits, kBufferBytes),
                             std::move(read), complaint);
    case Compression::kZstd:
      return reading_through(io::zstd_decompressor(kBufferBytes), std::move(read), complaint);
    case Compression::kBzip2:
      return reading_through(io::bzip2_decompressor(false, kBufferBytes), std::move(read), complaint);
    default: return reading_through(io::lzma_decompressor(kBufferBytes), std::move(read), complaint);
  }
}

Write compressing(Compression compression, Write write) {
  switch (compression) {
    case Compression::kGzip: return writing_through(io::gzip_compressor({}, kBufferBytes), std::move(write));
    case Compression::kZstd: return writing_through(io::zstd_compressor({}, kBufferBytes), std::move(write));
    case Compression::kBzip2:
      return writing_through(io::bzip2_compressor({}, kBufferBytes), std::move(write));
    default: return writing_through(io::lzma_compressor({}, kBufferBytes), std::move(write));
  }
}

}  // namespace sortwire::cli
