#include "client/cli/io/compression.h"

#include <zlib.h>
#include <zstd.h>

#include <boost/iostreams/close.hpp>
#include <boost/iostreams/concepts.hpp>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filter/zstd.hpp>
#include <memory>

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

Read reading_through(auto filter, Read read, const std::string& complaint) {
  return [filter, source = Source{{}, std::move(read)}, complaint](std::span<char> target) mutable -> size_t {
    try {
      return std::max<std::streamsize>(filter.read(source, target.data(), std::ssize(target)), 0);
    } catch (const std::ios_base::failure&) {
      throw InvalidArgument(complaint);
    }
  };
}

// Boost takes zstd data that is cut short for whole, and refuses the zeros that may pad gzip data. So those
// two libraries are called directly. A decoder takes some of the source, and fills some of the target.
struct Step {
  size_t filled = 0;
  bool is_damaged = false;
  bool ends_a_frame = false;
};

class ZstdDecoder {
 public:
  Step step(std::string_view& source, std::span<char> target) {
    ZSTD_inBuffer in{source.data(), source.size(), 0};
    ZSTD_outBuffer out{target.data(), target.size(), 0};
    const size_t outcome = ZSTD_decompressStream(stream_.get(), &out, &in);
    source.remove_prefix(in.pos);
    return {out.pos, ZSTD_isError(outcome) != 0, outcome == 0};
  }

 private:
  std::shared_ptr<ZSTD_DStream> stream_{ZSTD_createDStream(), ZSTD_freeDStream};
};

class GzipDecoder {
 public:
  GzipDecoder() {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(stream_.get(), MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }

  Step step(std::string_view& source, std::span<char> target) {
    if (stream_->total_in == 0 && source.starts_with('\0')) {
      source.remove_prefix(std::min(source.find_first_not_of('\0'), source.size()));
      return {.ends_a_frame = true};
    }
    stream_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(source.data()));
    stream_->avail_in = source.size();
    stream_->next_out = reinterpret_cast<Bytef*>(target.data());
    stream_->avail_out = target.size();
    const int outcome = inflate(stream_.get(), Z_NO_FLUSH);
    source.remove_prefix(source.size() - stream_->avail_in);
    if (outcome == Z_STREAM_END) inflateReset(stream_.get());
    return {target.size() - stream_->avail_out, outcome != Z_OK && outcome != Z_STREAM_END,
            outcome == Z_STREAM_END};
  }

 private:
  std::shared_ptr<z_stream> stream_{new z_stream(), [](z_stream* stream) {
                                      inflateEnd(stream);
                                      delete stream;
                                    }};
};

Read decoding(auto decoder, Read read, const std::string& complaint) {
  return [decoder, read = std::move(read), complaint, buffer = std::make_shared<std::string>(),
          source = std::string_view(), last = Step()](std::span<char> target) mutable -> size_t {
    do {
      if (source.empty()) {
        buffer->resize(target.size());
        source = {buffer->data(), read(*buffer)};
      }
      const bool has_ended = source.empty();
      if (has_ended && last.ends_a_frame) return 0;
      last = decoder.step(source, target);
      if (last.is_damaged || (has_ended && last.filled == 0 && !last.ends_a_frame))
        throw InvalidArgument(complaint);
    } while (last.filled == 0);
    return last.filled;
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
    case Compression::kGzip: return decoding(GzipDecoder(), std::move(read), complaint);
    case Compression::kZstd: return decoding(ZstdDecoder(), std::move(read), complaint);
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
