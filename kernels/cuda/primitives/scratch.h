#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/core/job.h"

namespace sortwire::cuda {

// Hands out pieces of the caller's device memory, in stack order.
class Scratch {
 public:
  static constexpr uint64_t kAlignment = 256;

  // Gives back what was taken during its lifetime. Work on one stream runs in order, so later kernels may
  // reuse the memory as soon as the earlier ones are enqueued.
  class Scope {
   public:
    explicit Scope(Scratch& scratch) : scratch_(scratch), mark_(scratch.used_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { scratch_.used_ = mark_; }

   private:
    Scratch& scratch_;
    uint64_t mark_;
  };

  // It has no memory: it only counts, and hands out null pointers.
  Scratch() = default;
  explicit Scratch(DeviceSpan memory) : memory_(memory), is_counting_(false) {
    used_ = -reinterpret_cast<uintptr_t>(memory.data) % kAlignment;
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  virtual ~Scratch() = default;

  template <typename T>
  T* take(uint64_t count) {
    return count == 0 ? nullptr : reinterpret_cast<T*>(take_bytes(checked_multiply(count, sizeof(T))));
  }

  bool is_counting() const { return is_counting_; }

  // It is enough for all that was ever taken at once, wherever the memory starts.
  uint64_t bytes_needed() const { return peak_ == 0 ? 0 : peak_ + kAlignment; }

 protected:
  // A memory checker's test overrides it, to make each piece an allocation of its own.
  virtual std::byte* take_bytes(uint64_t bytes) {
    const uint64_t offset = used_;
    used_ = checked_add(used_, checked_add(bytes, -bytes % kAlignment));
    peak_ = std::max(peak_, used_);
    if (is_counting_) return nullptr;
    if (used_ > memory_.size) throw InvalidArgument("scratch of ", memory_.size, " bytes is too small");
    return memory_.data + offset;
  }

 private:
  DeviceSpan memory_;
  bool is_counting_ = true;
  uint64_t used_ = 0;
  uint64_t peak_ = 0;
};

}  // namespace sortwire::cuda
