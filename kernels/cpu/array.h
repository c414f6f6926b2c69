#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "kernels/core/sizes.h"

namespace sortwire {

// Memory from the heap. With small pages, faults take longer than filling a large block, so one asks for huge
// pages. That is only a hint, and failure is harmless.
class HeapBlock {
 public:
  HeapBlock() = default;
  explicit HeapBlock(size_t bytes) {
    if (bytes == 0) return;
    const bool is_large = bytes >= 2 * kHugePage;
    void* memory = nullptr;
    if (posix_memalign(&memory, is_large ? kHugePage : alignof(std::max_align_t), bytes) != 0)
      throw std::bad_alloc();
    memory_ = {memory, Free{is_large ? bytes : 0}};
    if (is_large) madvise(memory, bytes, MADV_HUGEPAGE);
  }

  void* get() const { return memory_.get(); }

 private:
  static constexpr size_t kHugePage = 2 * kMiB;

  struct Free {
    size_t hinted_bytes;

    void operator()(void* memory) const {
      // The hint would outlast the block, and each small object that the heap put there would hold 2 MiB.
      if (hinted_bytes != 0) madvise(memory, hinted_bytes, MADV_NOHUGEPAGE);
      std::free(memory);
    }
  };

  std::unique_ptr<void, Free> memory_;
};

// Owns host memory for `size()` plain values. Unlike std::vector it does not fill them first, which for a
// large array would cost more than sorting it on a GPU.
template <typename T>
class Array {
 public:
  Array() = default;
  explicit Array(size_t size) : memory_(checked_multiply(size, sizeof(T))), size_(size) {}

  // Takes over another array's memory, to read as T.
  template <typename Other>
  explicit Array(Array<Other>&& other) noexcept
      : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0) * sizeof(Other) / sizeof(T)) {}
  Array(Array&& other) noexcept : memory_(std::move(other.memory_)), size_(std::exchange(other.size_, 0)) {}
  Array& operator=(Array&& other) noexcept {
    memory_ = std::move(other.memory_);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }
  ~Array() = default;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // It keeps its memory.
  void shrink_to(size_t size) { size_ = size < size_ ? size : size_; }
  T* data() { return static_cast<T*>(memory_.get()); }
  const T* data() const { return static_cast<const T*>(memory_.get()); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }

  template <typename Other>
  std::span<const Other> as() const {
    return {static_cast<const Other*>(memory_.get()), size_ * sizeof(T) / sizeof(Other)};
  }

 private:
  template <typename Other>
  friend class Array;

  HeapBlock memory_;
  size_t size_ = 0;
};

using Bytes = Array<std::byte>;

}  // namespace sortwire
