#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "client/cli/io/input_file.h"
#include "kernels/cpu/array.h"

namespace sortwire::cli {

// A window on one file after another.
class Input {
 public:
  // As InputFile.
  Input(const std::string& path, std::string encoding);

  // Goes on with another file, or with other bytes. The contents stay.
  void open(const std::string& path);
  void open(Read read);

  const std::string& name() const { return file_->name(); }
  bool is_terminal() const { return file_->is_terminal(); }
  // Any thread may ask for this.
  uint64_t bytes_read() const { return bytes_read_; }

  std::string_view contents() const { return {memory_.data(), size_}; }
  bool has_ended() const { return has_ended_; }

  // All of these end earlier views.
  // Reads until the contents have at least this many bytes, or the file ends.
  void extend_to(size_t size);
  // Saves copying the contents as they grow. Room takes no memory until it is used.
  void make_room(size_t size);
  void replace(size_t position, size_t count, std::string_view text);
  // Of the contents, and their memory.
  void let_go();

 private:
  const std::string encoding_;
  std::unique_ptr<InputFile> file_;
  Read read_;
  Array<char> memory_;
  size_t size_ = 0;
  std::atomic<uint64_t> bytes_read_ = 0;
  bool has_ended_ = false;
};

}  // namespace sortwire::cli
