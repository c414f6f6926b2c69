#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

namespace sortwire {

// An array that a server has too, from Client::shared_array() or Client::upload(). Pass it, or any span of
// it, to that client as you would ordinary memory. Copies share the elements, and the last one frees them on
// the server.
template <typename T>
class ResidentArray {
 public:
  ResidentArray() = default;

  // It is false for a shared array whose server offers no shared memory here, and for an upload to a server
  // that is too old. It then works as ordinary memory, which travels with each call. So does a shared array
  // whose server has since lost touch with this process.
  bool is_resident() const { return is_resident_; }

  size_t size() const { return elements_.size(); }
  bool empty() const { return elements_.empty(); }
  T* data() const { return elements_.data(); }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }
  T& operator[](size_t i) const { return elements_[i]; }

 private:
  friend class Client;
  template <typename Other>
  friend class ResidentArray;

  ResidentArray(std::shared_ptr<const void> owner, std::span<T> elements, bool is_resident)
      : owner_(std::move(owner)), elements_(elements), is_resident_(is_resident) {}

  template <typename Other>
  ResidentArray<Other> as() const {
    return {owner_, {reinterpret_cast<Other*>(data()), elements_.size_bytes() / sizeof(Other)}, is_resident_};
  }

  std::shared_ptr<const void> owner_;
  std::span<T> elements_;
  bool is_resident_ = false;
};

}  // namespace sortwire
