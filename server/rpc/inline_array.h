// An array whose data is in the request itself, as raw bytes or a list. The data stays in gRPC's memory until
// the job has been admitted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "kernels/core/key_type.h"
#include "wire/payload.h"

namespace sortwire::server {

// One of the fields of Array that hold data.
struct Form {
  int field;
  const char* name;
  std::optional<KeyType> list_type;
};

// Returns the list of that type, or else `raw`.
const Form& form_of(std::optional<KeyType> list_type);

// Where one of a list's strings is among all their bytes. Strings that are values are sorted as these, so the
// zeros of an unused slot are an empty string.
struct Substring {
  uint32_t begin;
  uint32_t size;
};

class InlineArray {
 public:
  InlineArray() = default;
  // Throws InvalidArgument if it has data in two forms.
  InlineArray(const wire::Payload& payload, const v1::Array& array, const std::string& name);

  // It is null if the array has no data.
  const Form* form() const { return form_; }
  std::optional<KeyType> list_type() const { return form_ == nullptr ? std::nullopt : form_->list_type; }
  bool has_strings() const { return list_type() == KeyType::kText; }
  uint64_t bytes() const { return bytes_; }
  uint64_t string_count() const { return string_count_; }

  // Strings are laid end to end.
  void copy_to(const wire::Payload& payload, std::byte* target) const;
  // Writes one offset more than there are strings.
  void write_offsets(const wire::Payload& payload, uint64_t* offsets) const;
  void write_substrings(const wire::Payload& payload, Substring* substrings) const;

 private:
  // Calls function(begin, size) for each piece of the data, which returns where to copy it, or null.
  void for_each_piece(const wire::Payload& payload, const auto& function) const;

  wire::Payload::Places places_;
  const Form* form_ = nullptr;
  uint64_t bytes_ = 0;
  uint64_t string_count_ = 0;
};

}  // namespace sortwire::server
