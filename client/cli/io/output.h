#pragma once

#include <filesystem>
#include <future>
#include <string>
#include <string_view>

#include "client/cli/io/compression.h"
#include "wire/system.h"

namespace sortwire::cli {

// Where a result goes: standard output for "-", or a file that appears whole or not at all, compressed if its
// name says so. Until commit() the bytes are in a file with no name, in the same folder. Where the file
// system has no such files it has a name, which an error or a signal removes. Use one at a time.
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
  void name_temporary();
  void hand_over();
  void store(std::string_view bytes);

  std::string name_;
  std::filesystem::path target_;
  std::string temporary_;
  Descriptor file_;
  Write write_ = [this](std::string_view bytes) { store(bytes); };
  std::string buffer_;
  std::string handed_over_;
  std::future<void> writing_;
  uint64_t unsynced_bytes_ = 0;
};

}  // namespace sortwire::cli
