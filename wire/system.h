// Owners of what the operating system hands out.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace sortwire {

// Throws for a system call that returned -1. `subject` opens the message.
template <typename Status>
Status check_system(Status status, const std::string& subject) {
  if (status < 0) throw std::system_error(errno, std::generic_category(), subject);
  return status;
}

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

class Mapping {
 public:
  Mapping() = default;
  Mapping(size_t size, int flags, const Descriptor& file = Descriptor()) {
    void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file.get(), 0);
    check_system(start == MAP_FAILED ? -1 : 0, "cannot map memory");
    bytes_ = {static_cast<std::byte*>(start), size};
  }
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  }

  std::span<std::byte> bytes() const { return bytes_; }

  // Puts the pages of another mapping of the same size at this one's addresses, in one step.
  void replace_with(Mapping other) {
    const size_t size = bytes_.size();
    void* start = mremap(other.bytes_.data(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes_.data());
    check_system(start == MAP_FAILED ? -1 : 0, "cannot move a mapping");
    other.bytes_ = {};
  }

 private:
  std::span<std::byte> bytes_;
};

}  // namespace sortwire
