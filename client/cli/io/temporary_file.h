#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <string_view>

#include "wire/system.h"

namespace sortwire::cli {

// It has no name, so it goes however the process ends.
class TemporaryFile {
 public:
  // With no folder, it is in that of TMPDIR, or else /tmp.
  explicit TemporaryFile(const std::string& folder) {
    const char* const variable = std::getenv("TMPDIR");
    std::string path = !folder.empty() ? folder : variable != nullptr && *variable != 0 ? variable : "/tmp";
    name_ = "a temporary file in " + path + " (-T names another folder)";
    file_ = Descriptor(open(path.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
    if (file_.get() >= 0) return;
    path += "/.sortwire-XXXXXX";  // Some file systems, such as NFS, need a name for a moment.
    file_ = Descriptor(check_system(mkostemp(path.data(), O_CLOEXEC), name_));
    unlink(path.c_str());
  }

  uint64_t size() const { return size_; }

  void append(std::string_view bytes) {
    size_ += bytes.size();
    while (!bytes.empty())
      bytes.remove_prefix(check_system(write(file_.get(), bytes.data(), bytes.size()), name_));
  }

  // Returns 0 only at the end.
  size_t read(uint64_t position, std::span<char> target) const {
    return check_system(pread(file_.get(), target.data(), target.size(), static_cast<off_t>(position)),
                        name_);
  }

  // Gives the disk back its room, where the file system can.
  void discard(uint64_t position, uint64_t size) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(position),
              static_cast<off_t>(size));
  }

 private:
  std::string name_;
  Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace sortwire::cli
