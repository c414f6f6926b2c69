#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/io/input_file.h"

namespace sortwire::cli {

class Inputs {
 public:
  struct Reader {
    std::string name;
    bool is_terminal = false;
    Read read;
  };

  // What a pipe gives is kept: `memory` bytes of it for all of them together, and the rest in the folder.
  Inputs(std::vector<std::string> paths, std::string encoding, uint64_t memory, std::string folder);

  size_t count() const { return paths_.size(); }
  // This must outlive the reader.
  Reader open(size_t number);
  // A pipe can then be opened again only until it has given more.
  void stop_keeping() { is_keeping_ = false; }

 private:
  class Pipe;

  const std::vector<std::string> paths_;
  const std::string encoding_;
  const std::string folder_;
  uint64_t memory_left_;
  bool is_keeping_ = true;
  std::map<size_t, std::shared_ptr<Pipe>> pipes_;
};

}  // namespace sortwire::cli
