// Key columns and their nulls are first packed into words, and often into just one. Several columns of words
// are sorted one after another from the last to the first: each sort is stable, so it leaves its ties in the
// order of the columns after it.
//
// A top-k first selects its entries, from the first column to the last, and sorts only those. Each column's
// own top-k gives the code at an end of the result. Keys on either side of it are settled, and ties go on to
// the next column.

#include <utility>

#include "kernels/cuda/columns/columns.cuh"

namespace sortwire::cuda {
namespace {

// A byte for each key says where it lies from the result's first entry, and from its last, in two bits each.
// The bytes rise with the keys.
enum Side : uint8_t { kBefore, kTied, kAfter };
enum class End : uint8_t { kLast = 0, kFirst = 2 };
constexpr int kTiedAtBoth = kTied << 2 | kTied;

// Without `results`, writes each key's code, or one that is as far to the side that it is known to lie on.
// With the top-k of those codes, settles the keys that differ from the one at the end.
template <typename Bits>
__global__ void take_sides_kernel(KeyColumn<Bits> column, RowLayout layout, RowLayout whole, End end,
                                  uint8_t* sides, Bits* codes, const Bits* results) {
  const auto shift = static_cast<unsigned>(end);
  for_each_key(layout, whole, [&](const Row& row, uint64_t position, uint64_t i) {
    const unsigned side = sides[i] >> shift & 3;
    if (results == nullptr) {
      codes[i] = side == kTied     ? column.codec.encode(column.keys[position])
                 : side == kBefore ? 0
                                   : KeyCodec<Bits>::kLastCode;
    } else if (side == kTied) {
      const Bits bound = results[row.result_begin + (end == End::kFirst ? 0 : row.result_length - 1)];
      if (codes[i] != bound) sides[i] ^= (kTied ^ (codes[i] < bound ? kBefore : kAfter)) << shift;
    }
  });
}

template <typename Bits>
void take_sides(Launcher& launcher, const DeviceJob& job, size_t column, End end, uint8_t* sides) {
  const Scratch::Scope scope(launcher.scratch);
  const uint64_t count = job.shape.rows.element_count;
  auto* codes = launcher.scratch.take<Bits>(count);
  auto* results = launcher.scratch.take<Bits>(job.shape.max_result_count());
  const auto launch = [&](const Bits* known) {
    launcher.launch<take_sides_kernel<Bits>>(
        grid_for_keys(launcher, count), KeyColumn<Bits>({job.shape.keys[column], job.columns[column].input}),
        job.layout(), without_k(job.layout()), end, sides, codes, known);
  };
  launch(nullptr);
  RowLayout layout = without_gaps(job.layout());
  layout.selection.is_unsorted = false;
  sort_column(launcher,
              {{unsigned_type(sizeof(Bits))},
               reinterpret_cast<std::byte*>(codes),
               reinterpret_cast<std::byte*>(results)},
              layout);
  launch(results);
}

void select_by_columns(Launcher& launcher, const DeviceJob& job, const Order& selected) {
  const Scratch::Scope scope(launcher.scratch);
  auto* sides = launcher.scratch.take<uint8_t>(job.shape.rows.element_count);
  launcher.fill(sides, kTiedAtBoth, job.shape.rows.element_count);
  for (size_t column = 0; column < job.shape.keys.size(); ++column) {
    with_bits(job.shape.width(column), [&]<typename Bits>(Bits) {
      if (job.shape.selection.start != 0) take_sides<Bits>(launcher, job, column, End::kFirst, sides);
      take_sides<Bits>(launcher, job, column, End::kLast, sides);
    });
  }
  RowLayout layout = without_gaps(job.layout());
  layout.selection.is_unsorted = true;
  sort_column(launcher,
              {{KeyType::kU8}, reinterpret_cast<std::byte*>(sides), nullptr, selected.indices, selected.type},
              layout);
}

}  // namespace

void order_by_words(Launcher& launcher, const DeviceJob& job, const Order& result) {
  const Scratch::Scope whole_scope(launcher.scratch);
  const JobShape& shape = job.shape;
  if (shape.keys.size() == 1)
    return sort_column(launcher, {shape.keys[0], job.columns[0].input, nullptr, result.indices, result.type},
                       job.layout());
  if (shape.selection.is_unsorted) return select_by_columns(launcher, job, result);
  const bool selects = shape.selection.start != 0 || 3 * shape.result_length() < shape.rows.length;
  const RowLayout taken = selects ? job.layout() : without_k(job.layout());
  const uint64_t count = selects ? result.count : shape.rows.element_count;
  Order so_far = take_order(launcher.scratch, result.type, count);
  Order next = take_order(launcher.scratch, result.type, selects || shape.keys.size() > 2 ? count : 0);

  size_t column = shape.keys.size();
  if (selects) {
    select_by_columns(launcher, job, so_far);
  } else {
    --column;
    sort_column(launcher,
                {shape.keys[column], job.columns[column].input, nullptr, so_far.indices, result.type}, taken);
  }
  while (column-- > 0) {
    const Scratch::Scope scope(launcher.scratch);
    auto* keys = launcher.scratch.take<std::byte>(checked_multiply(count, shape.width(column)));
    gather(launcher, {job.columns[column].input, keys}, shape.width(column), so_far, taken);

    // Only the last sort, that of the first column, may stop at k.
    const RowLayout layout =
        selects ? rows_of_result(taken) : without_gaps(column == 0 ? job.layout() : taken);
    const Order& target = column == 0 ? result : next;
    sort_column(launcher,
                {.order = shape.keys[column],
                 .keys = keys,
                 .values = {so_far.indices, target.indices, width_of(result.type)}},
                layout);
    std::swap(so_far, next);
  }
}

void order_by_columns(Launcher& launcher, const DeviceJob& job, const Order& result) {
  const Scratch::Scope scope(launcher.scratch);
  order_by_words(launcher, pack_columns(launcher, job), result);
}

}  // namespace sortwire::cuda
