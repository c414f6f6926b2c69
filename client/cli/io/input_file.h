// A file's contents, or standard input's for "-", decompressed and converted to UTF-8 as need be.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "client/cli/io/compression.h"
#include "wire/system.h"

namespace sortwire::cli {

class InputFile {
 public:
  // With no encoding, nothing is converted. It reads nothing yet.
  InputFile(const std::string& path, std::string encoding);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile() = default;

  const std::string& name() const { return name_; }
  bool is_terminal() const { return isatty(file_.get()) == 1; }

  // It is a Read, for a target of a few KiB or more. Throws InvalidArgument for a format such as Parquet.
  size_t read(std::span<char> target);

 private:
  void find_format();
  size_t read_stored(std::span<char> target);
  size_t read_and_convert(std::span<char> target);

  const std::string name_;
  const Descriptor file_;
  const std::string encoding_;
  // The first bytes, which were read for their signature.
  std::string peeked_;
  bool has_ended_ = false;
  Read read_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unconverted_;
  uint64_t bytes_converted_ = 0;
};

}  // namespace sortwire::cli
