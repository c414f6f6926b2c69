#include "client/cli/table/codes.h"

#include <bit>
#include <mutex>

#include "client/cli/table/stretches.h"
#include "kernels/cpu/key_field.h"

namespace sortwire::cli {
namespace {

using cpu::Part;

// part_of(row) gives a row's code, or else a null.
template <typename PartOf>
void add_column(uint64_t size, Direction direction, const PartOf& part_of, std::vector<Codes>& keys) {
  cpu::PartRange all;
  std::mutex mutex;
  in_stretches(size, [&](uint64_t begin, uint64_t end) {
    cpu::PartRange own;
    for (uint64_t row = begin; row < end; ++row) own.add(part_of(row));
    const std::lock_guard lock(mutex);
    all.add(own);
  });
  const auto write = [&](const cpu::KeyField field, const auto& read) {
    with_bits(std::bit_ceil(divide_up(field.bits(), 8)), [&]<typename Bits>(Bits) {
      Array<Bits> codes(size);
      for_each_row(size, [&](uint64_t row) { codes[row] = static_cast<Bits>(field(read(row))); });
      keys.push_back({{key_type_of<Bits>(), direction}, Bytes(std::move(codes))});
    });
  };
  // The sort applies the direction, which would turn the missing values round too.
  const KeyOrder order{.nulls = direction == Direction::kAscending ? NullOrder::kLast : NullOrder::kFirst};
  if (const cpu::KeyField field(order, all); !field.overflows()) return write(field, part_of);
  // No number is left for the missing values, so a column of their own sets them apart.
  cpu::PartRange zeros{.kinds = Part::kNull};
  zeros.codes.add(0);
  write({order, zeros}, [&](uint64_t row) { return Part{0, part_of(row).kind}; });
  write({order, {all.codes}}, part_of);
}

}  // namespace

void add_codes(const ValueColumn& values, Direction direction, std::vector<Codes>& keys) {
  const auto add = [&](const auto& integers) {
    const auto part_of = [&](uint64_t row) {
      return Part{static_cast<uint64_t>(int64_t{integers[row]} ^ INT64_MIN),
                  values.is_missing(row) ? Part::kNull : Part::kValue};
    };
    add_column(values.bits.size(), direction, part_of, keys);
  };
  add(values.bits);
  if (!values.remainders.empty()) add(values.remainders);
}

}  // namespace sortwire::cli
