#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "wire/system.h"

namespace sortwire::cli {

// Where a result goes: standard output for "-", or a file that appears whole or not at all. From the first
// write until commit() the bytes are in a temporary file beside it, which an error or a signal removes. Use
// one at a time.
class Output {
 public:
  // Fails now if the file could not be written later.
  explicit Output(const std::string& path);
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  void write(std::string_view bytes);
  void commit();

 private:
  void open_temporary();
  void write_through(std::string_view bytes);

  std::string name_;
  std::filesystem::path target_;
  std::string temporary_;
  Descriptor file_;
  std::string buffer_;
};

}  // namespace sortwire::cli
