#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "client/cli/io/inputs.h"
#include "kernels/core/sizes.h"
#include "kernels/cpu/array.h"

namespace sortwire::cli {

class Input {
 public:
  static constexpr size_t kUsualReadBytes = 128 * kKiB;

  // The inputs must outlive it.
  Input(Inputs& inputs, size_t number, size_t read_bytes = kUsualReadBytes);

  // Goes on with the start of a file. The contents stay.
  void open(size_t number);

  const std::string& name() const { return file_.name; }
  bool is_terminal() const { return file_.is_terminal; }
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
  // Frees the contents' memory.
  void let_go();

 private:
  Inputs& inputs_;
  const size_t read_bytes_;
  Inputs::Reader file_;
  Array<char> memory_;
  size_t size_ = 0;
  std::atomic<uint64_t> bytes_read_ = 0;
  bool has_ended_ = false;
};

}  // namespace sortwire::cli
