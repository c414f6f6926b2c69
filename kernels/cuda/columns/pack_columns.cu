// Packs key columns into words. A column takes only the bits that its range needs, after one for its nulls.
// The host cannot know the ranges, so it provides words for the widest. Those that are left over stay zero,
// and a sort of equal keys takes one quick pass.

#include "kernels/core/code_range.h"
#include "kernels/cuda/columns/columns.cuh"

namespace sortwire::cuda {
namespace {

// A column's range, and how far the columns before it have filled the words. It starts as zero.
struct Field {
  CodeRange range;
  Fill fill;
};

template <typename Bits>
struct Source {
  KeyColumn<Bits> column;
  const uint8_t* validity;
  NullOrder nulls;
  RowLayout layout;
  RowLayout whole;

  __device__ bool is_valid(uint64_t position) const {
    return validity == nullptr || bit_at(validity, position);
  }
  __device__ uint64_t code_at(uint64_t position) const { return column.codec.encode(column.keys[position]); }
};

template <typename Bits>
__global__ void find_range_kernel(Source<Bits> source, CodeRange* range) {
  CodeRange own;
  for_each_key(source.layout, source.whole, [&](const Row&, uint64_t position, uint64_t) {
    const uint64_t code = source.code_at(position);
    if (source.is_valid(position)) own.add(code);
  });
  const auto any_bits = [](uint64_t bits) {
    return uint64_t{warp_or(static_cast<uint32_t>(bits >> 32))} << 32 | warp_or(static_cast<uint32_t>(bits));
  };
  own = {warp_max(own.inverted_least), warp_max(own.most), any_bits(own.ones), any_bits(own.zeros)};
  // Most warps have nothing new, and atomics on one address take turns.
  if (lane_id() != 0) return;
  if (own.inverted_least > load_now(&range->inverted_least))
    atomic_max(&range->inverted_least, own.inverted_least);
  if (own.most > load_now(&range->most)) atomic_max(&range->most, own.most);
  if ((own.ones & ~load_now(&range->ones)) != 0) atomic_or(&range->ones, own.ones);
  if ((own.zeros & ~load_now(&range->zeros)) != 0) atomic_or(&range->zeros, own.zeros);
}

template <typename Bits, typename Word>
__global__ void pack_kernel(Source<Bits> source, Field* field, Word* words) {
  const CodePacker packer(field->range);
  const unsigned bits = bits_in(packer.greatest());
  const Fill with_nulls = field->fill.after(source.validity == nullptr ? 0 : 1);
  const Fill with_values = with_nulls.after(bits);
  if (grid_thread_id() == 0) field[1].fill = with_values;

  for_each_key(source.layout, source.whole, [&](const Row&, uint64_t position, uint64_t i) {
    const auto append = [&](Fill fill, unsigned width, uint64_t value) {
      Word& word = words[fill.word * source.layout.shape.element_count + i];
      word = static_cast<Word>(uint64_t{word} << width % 64 | value);
    };
    const bool is_valid = source.is_valid(position);
    if (source.validity != nullptr)
      append(with_nulls, 1, is_valid == (source.nulls == NullOrder::kFirst) ? 1 : 0);
    if (bits != 0) append(with_values, bits, is_valid ? packer(source.code_at(position)) : 0);
  });
}

template <typename Word>
DeviceJob pack_into(Launcher& launcher, const DeviceJob& job, uint32_t word_count) {
  const JobShape& shape = job.shape;
  const uint64_t count = shape.rows.element_count;
  auto* words = launcher.take_zeroed<Word>(checked_multiply(word_count, count));
  auto* fields = launcher.take_zeroed<Field>(shape.keys.size() + 1);
  for (size_t i = 0; i < shape.keys.size() && words != nullptr; ++i) {
    with_bits(shape.width(i), [&]<typename Bits>(Bits) {
      const Source<Bits> source{KeyColumn<Bits>({shape.keys[i], job.columns[i].input}),
                                shape.has_nulls(i) ? job.columns[i].validity : nullptr, shape.keys[i].nulls,
                                job.layout(), without_k(job.layout())};
      launcher.launch<find_range_kernel<Bits>>(grid_for_keys(launcher, count), source, &fields[i].range);
      launcher.launch<pack_kernel<Bits, Word>>(grid_for_keys(launcher, count), source, fields + i, words);
    });
  }
  return job_of_words(job, without_gaps(job.layout()).shape, words, word_count);
}

}  // namespace

DeviceJob pack_columns(Launcher& launcher, const DeviceJob& job) {
  Fill widest;
  for (size_t i = 0; i < job.shape.keys.size(); ++i) widest = widest.after_column(job.shape, i);
  return widest.word == 0 && widest.bits <= 32 ? pack_into<uint32_t>(launcher, job, 1)
                                               : pack_into<uint64_t>(launcher, job, widest.word + 1);
}

}  // namespace sortwire::cuda
