#pragma once

#include <iconv.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "kernels/cpu/array.h"
#include "wire/system.h"

namespace sortwire::cli {

// A window on a file, or on standard input for "-".
class Input {
 public:
  // With an encoding, the contents are converted from it to UTF-8.
  explicit Input(const std::string& path, const std::string& encoding = "");

  // For messages.
  const std::string& name() const { return name_; }
  bool is_terminal() const { return isatty(file_.get()) == 1; }
  // Any thread may ask for this.
  uint64_t bytes_read() const { return bytes_read_; }

  std::string_view contents() const { return {memory_.data(), size_}; }
  bool has_ended() const { return has_ended_; }

  // Reads until the contents have at least this many bytes, or the file ends. Like the next, it ends earlier
  // views.
  void extend_to(size_t size = SIZE_MAX);
  // Puts other text in place of the contents' first `count` bytes.
  void replace_start(size_t count, std::string_view text);

 private:
  void make_room(size_t size);
  size_t read_some(char* target, size_t size);
  void read_and_convert();

  std::string name_;
  Descriptor file_;
  uint64_t file_size_ = 0;
  std::string encoding_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  // The start of a character that the next read will complete.
  std::string unconverted_;
  Array<char> memory_;
  size_t size_ = 0;
  std::atomic<uint64_t> bytes_read_ = 0;
  bool has_ended_ = false;
};

}  // namespace sortwire::cli
