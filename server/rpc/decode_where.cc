#include "server/rpc/decode_where.h"

#include "kernels/core/set_where.h"
#include "server/rpc/inline_array.h"

namespace sortwire::server {
namespace {

InlineArray inline_part(const v1::Array& array, const wire::Payload& payload, const std::string& name) {
  if (array.has_buffer() || array.streamed_bytes() != 0)
    throw InvalidArgument(name, " is in a buffer or in chunks; expected a list or raw bytes");
  return {payload, array, name};
}

std::vector<uint64_t> decode_text_offsets(const v1::Array& array, const wire::Payload& payload,
                                          const std::string& name) {
  const InlineArray data = inline_part(array, payload, name);
  if (const KeyType type = data.list_type().value_or(KeyType::kU64);
      type != KeyType::kU64 && type != KeyType::kI64)
    throw InvalidArgument(name, " is a list of ", name_of(type), "; expected uint64s or int64s");
  std::vector<uint64_t> offsets(count_elements(data.bytes(), sizeof(uint64_t), name));
  data.copy_to(payload, reinterpret_cast<std::byte*>(offsets.data()));
  return offsets;
}

}  // namespace

std::vector<Where::Condition> decode_where(const v1::TopKRequest& request, const JobShape& shape,
                                           const wire::Payload& payload) {
  std::vector<Where::Condition> conditions;
  uint64_t string_count = 0;
  for (const v1::Condition& condition : request.where()) {
    const std::string name = concat("where[", conditions.size(), "]");
    const InlineArray data = inline_part(condition.constants(), payload, name + ".constants");
    const v1::KeyType given = condition.constant_type();
    if (given != v1::KEY_TYPE_UNSPECIFIED &&
        (!is_key_type(given) || (data.list_type() && data.list_type() != static_cast<KeyType>(given))))
      throw InvalidArgument(name, ".constant_type is ", given,
                            "; expected a KeyType that suits its constants");
    const KeyType usual =
        shape.is_key(condition.column()) ? shape.keys[condition.column()].type : KeyType::kU8;
    Constants constants{
        given == v1::KEY_TYPE_UNSPECIFIED ? data.list_type().value_or(usual) : static_cast<KeyType>(given),
        std::vector<std::byte>(data.bytes()),
        decode_text_offsets(condition.text_offsets(), payload, name + ".text_offsets")};
    data.copy_to(payload, constants.bytes.data());
    if (data.has_strings()) {
      if (condition.has_text_offsets())
        throw InvalidArgument(name, ".text_offsets is set, but only text that is not a list has those");
      check_constant_count(string_count += data.string_count());
      constants.text_offsets.resize(data.string_count() + 1);
      data.write_offsets(payload, constants.text_offsets.data());
    }
    conditions.push_back(
        {condition.column(), comparison_of(condition.comparison(), name), std::move(constants)});
  }
  return conditions;
}

}  // namespace sortwire::server
