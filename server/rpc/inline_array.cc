#include "server/rpc/inline_array.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sortwire::server {
namespace {

using v1::Array;

constexpr auto kForms = std::to_array<Form>({
    {Array::kRawFieldNumber, "raw", std::nullopt},
    {Array::kFloatsFieldNumber, "floats", KeyType::kF32},
    {Array::kDoublesFieldNumber, "doubles", KeyType::kF64},
    {Array::kInt32SFieldNumber, "int32s", KeyType::kI32},
    {Array::kInt64SFieldNumber, "int64s", KeyType::kI64},
    {Array::kUint64SFieldNumber, "uint64s", KeyType::kU64},
    {Array::kUint32SFieldNumber, "uint32s", KeyType::kU32},
    {Array::kStringsFieldNumber, "strings", KeyType::kText},
});

}  // namespace

const Form& form_of(std::optional<KeyType> list_type) {
  return *std::ranges::find(kForms, list_type, &Form::list_type);
}

// As in protobuf, the pieces of a list add up, and the last of several raw arrays counts.
InlineArray::InlineArray(const wire::Payload& payload, const v1::Array& array, const std::string& name)
    : places_(wire::Payload::places_of(array)) {
  std::array<uint64_t, kForms.size()> sizes{};
  payload.visit(places_, [&](int field, size_t size) {
    const auto* form = std::ranges::find(kForms, field, &Form::field);
    uint64_t& total = sizes.at(form - kForms.begin());
    total = (form->list_type ? total : 0) + size;
    if (form->list_type == KeyType::kText) {
      ++string_count_;
    } else if (form->list_type && size % width_of(*form->list_type) != 0) {
      throw InvalidArgument(name, ".", form->name, " ends within a number");
    }
    return nullptr;
  });
  for (size_t i = 0; i < kForms.size(); ++i) {
    const Form& form = kForms.at(i);
    if ((form.list_type == KeyType::kText ? string_count_ : sizes.at(i)) == 0) continue;
    if (form_ != nullptr)
      throw InvalidArgument(name, " has both ", form_->name, " and ", form.name, "; expected one");
    form_ = &form;
    bytes_ = sizes.at(i);
  }
}

void InlineArray::for_each_piece(const wire::Payload& payload, const auto& function) const {
  if (form_ == nullptr) return;
  uint64_t end = 0;
  payload.visit(places_, [&](int field, size_t size) -> std::byte* {
    if (field != form_->field) return nullptr;
    if (form_->list_type) return function(std::exchange(end, end + size), size);
    return size == bytes_ ? function(0, size) : nullptr;
  });
}

void InlineArray::copy_to(const wire::Payload& payload, std::byte* target) const {
  for_each_piece(payload, [&](uint64_t begin, size_t /*size*/) { return target + begin; });
}

void InlineArray::write_offsets(const wire::Payload& payload, uint64_t* offsets) const {
  *offsets = 0;
  for_each_piece(payload, [&](uint64_t begin, size_t size) -> std::byte* {
    *++offsets = begin + size;
    return nullptr;
  });
}

void InlineArray::write_substrings(const wire::Payload& payload, Substring* substrings) const {
  for_each_piece(payload, [&](uint64_t begin, size_t size) -> std::byte* {
    *substrings++ = {static_cast<uint32_t>(begin), static_cast<uint32_t>(size)};
    return nullptr;
  });
}

}  // namespace sortwire::server
