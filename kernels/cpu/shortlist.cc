// A sample gives a bound on the first key column that very probably leaves enough keys, and that bound is one
// more test. The sample also shows which test is the strictest. Its column is read whole, and the others only
// where it passes.

#include "kernels/cpu/shortlist.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "kernels/cpu/key_parts.h"
#include "kernels/cpu/select_by_bracket.h"

namespace sortwire::cpu {
namespace {

// The positions of a block stay in a core's cache while each test thins them out.
constexpr uint64_t kBlockLength = 4096;
constexpr uint64_t kShortestBounded = 8 * kBlockLength;

using Positions = std::span<uint64_t>;

bool can_be_bounded(const JobShape& shape) {
  return !shape.is_text(0) && !(shape.has_nulls(0) && shape.keys[0].nulls == NullOrder::kFirst);
}

// Replaces the positions with those from `first` on that pass. A vectorised count skips most of the others.
template <typename Bits>
Positions scan(Positions room, uint64_t first, const std::byte* keys, const auto passes) {
  constexpr uint64_t kStretch = 32;
  size_t count = 0;
  for (uint64_t begin = first, end = first + room.size(); begin < end; begin += kStretch) {
    Bits hits = begin + kStretch > end ? 1 : 0;
    if (hits == 0) {
      for (uint64_t i = 0; i < kStretch; ++i) hits += passes(bits_at<Bits>(keys, begin + i)) ? 1 : 0;
    }
    for (uint64_t i = begin; hits != 0 && i < std::min(begin + kStretch, end); ++i) {
      room[count] = i;
      count += passes(bits_at<Bits>(keys, i)) ? 1 : 0;
    }
  }
  return room.first(count);
}

Positions keep_if(Positions positions, const auto passes) {
  size_t count = 0;
  for (const uint64_t position : positions) {
    positions[count] = position;
    count += passes(position) ? 1 : 0;
  }
  return positions.first(count);
}

template <typename Bits>
auto within_bound(KeyOrder order, uint64_t last_code) {
  return [codec = KeyCodec<Bits>(order), last = static_cast<Bits>(last_code)](Bits bits) {
    return codec.encode(bits) <= last;
  };
}

// The outline of some ranges is two that cover them: one for each sign.
template <typename Bits>
auto within_outline(std::span<const BitRange> ranges) {
  const auto is_positive = [](BitRange range) { return range.low <= KeyCodec<Bits>::kLastCode / 2; };
  const size_t positive_count = std::ranges::partition_point(ranges, is_positive) - ranges.begin();
  const auto cover = [&](std::span<const BitRange> some) {
    if (some.empty()) some = ranges;
    return [low = static_cast<Bits>(some.front().low),
            span = static_cast<Bits>(some.back().high - some.front().low)](Bits bits) {
      return static_cast<Bits>(bits - low) <= span ? 1 : 0;
    };
  };
  return [first = cover(ranges.first(positive_count)), second = cover(ranges.subspan(positive_count))](
             Bits bits) { return (first(bits) | second(bits)) != 0; };
}

// It stands for the conditions on one column, or for the bound.
class Sieve {
 public:
  Sieve(const HostJob& job, const Where::Test& test) : job_(&job), number_(test.column), test_(&test) {}
  Sieve(const HostJob& job, uint64_t last_code) : job_(&job), last_code_(last_code) {}

  Positions thin_out(Positions positions) const {
    const Column column = job_->columns[number_];
    if (column.validity != nullptr)
      positions = keep_if(positions, [=](uint64_t position) { return !is_null(column, position); });
    if (job_->shape.is_text(number_))
      return keep_if(positions, [&](uint64_t position) { return has(bits_of(text_at(column, position))); });
    return with_bits(job_->shape.width(number_), [&]<typename Bits>(Bits) {
      if (test_ == nullptr) {
        return keep_if(positions,
                       [=, within = within_bound<Bits>(job_->shape.keys[0], last_code_)](uint64_t position) {
                         return within(bits_at<Bits>(column.input, position));
                       });
      }
      return keep_if(positions,
                     [&](uint64_t position) { return has(bits_at<Bits>(column.input, position)); });
    });
  }

  // Fills the room with all that thin_out() would keep of its positions from `first` on, and perhaps more.
  Positions scan_block(Positions room, uint64_t first) const {
    if (job_->shape.is_text(number_)) {
      std::iota(room.begin(), room.end(), first);
      return room;
    }
    return with_bits(job_->shape.width(number_), [&]<typename Bits>(Bits) {
      const std::byte* keys = job_->columns[number_].input;
      return test_ == nullptr
                 ? scan<Bits>(room, first, keys, within_bound<Bits>(job_->shape.keys[0], last_code_))
                 : scan<Bits>(room, first, keys, within_outline<Bits>(test_->ranges));
    });
  }

 private:
  bool has(uint64_t bits) const { return any_range_has(test_->ranges.data(), test_->ranges.size(), bits); }

  uint64_t bits_of(std::string_view text) const {
    const auto next = std::lower_bound(test_->texts.begin(), test_->texts.end(), text);
    return 2 * (next - test_->texts.begin()) + (next != test_->texts.end() && *next == text ? 1 : 0);
  }

  const HostJob* job_;
  size_t number_ = 0;
  const Where::Test* test_ = nullptr;
  uint64_t last_code_ = 0;
};

Positions thin_out(const std::vector<Sieve>& sieves, Positions positions) {
  for (const Sieve& sieve : sieves) positions = sieve.thin_out(positions);
  return positions;
}

// It is empty if no key can meet the conditions.
std::optional<std::vector<Sieve>> sieves_of(const HostJob& job) {
  std::vector<Sieve> sieves;
  for (size_t i = 0; job.shape.where && i < job.shape.where->tests.size(); ++i) {
    if (job.shape.where->tests[i].ranges.empty()) return std::nullopt;
    sieves.emplace_back(job, job.shape.where->tests[i]);
  }
  return sieves;
}

void for_each_passing(const std::vector<Sieve>& sieves, uint64_t begin, uint64_t end, const auto& use) {
  std::array<uint64_t, kBlockLength> block;
  for (; begin < end; begin += kBlockLength) {
    const Positions room = std::span(block).first(std::min(kBlockLength, end - begin));
    if (sieves.empty()) std::iota(room.begin(), room.end(), begin);
    use(sieves.empty() ? room : thin_out(sieves, sieves[0].scan_block(room, begin)));
  }
}

void add_passing(const std::vector<Sieve>& sieves, const Row& row, std::vector<uint64_t>& positions) {
  const auto add = [&](uint64_t begin, uint64_t end, std::vector<uint64_t>& found) {
    for_each_passing(sieves, row.begin + begin, row.begin + end,
                     [&](Positions passing) { found.insert(found.end(), passing.begin(), passing.end()); });
  };
  if (row.length <= kParallelLength) return add(0, row.length, positions);
  std::vector<std::vector<uint64_t>> parts(divide_up(row.length, kParallelLength));
  parallel_stretches(parts.size(), 1, [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i)
      add(i * kParallelLength, std::min((i + 1) * kParallelLength, row.length), parts[i]);
  });
  for (std::vector<uint64_t>& part : parts) {
    positions.insert(positions.end(), part.begin(), part.end());
    part = {};
  }
}

std::optional<Sieve> find_bound(const HostJob& job, const Row& row, Positions passing) {
  if (!can_be_bounded(job.shape)) return std::nullopt;
  passing = Sieve(job, UINT64_MAX).thin_out(passing);
  const uint64_t reach = job.shape.selection.start + row.result_length;
  const auto rank = static_cast<size_t>(ranks_in_sample(row.length, 0, reach).second);
  if (rank >= passing.size()) return std::nullopt;
  with_parts(job, 0, [&](const auto& read) {
    for (uint64_t& position : passing) position = read(position, 0).code;
  });
  std::ranges::nth_element(passing, passing.begin() + static_cast<ptrdiff_t>(rank));
  return Sieve(job, passing[rank]);
}

void put_strictest_first(std::vector<Sieve>& sieves, const std::vector<uint64_t>& sample) {
  std::vector<size_t> counts;
  counts.reserve(sieves.size());
  for (const Sieve& sieve : sieves) {
    std::vector<uint64_t> copy = sample;
    counts.push_back(sieve.thin_out(copy).size());
  }
  if (!counts.empty()) std::swap(sieves[0], sieves[std::ranges::min_element(counts) - counts.begin()]);
}

}  // namespace

bool takes_shortlist(const JobShape& shape) {
  const uint64_t length = shape.rows.length;
  return shape.where || (can_be_bounded(shape) && length >= kShortestBounded &&
                         std::min(shape.selection.start, length) + shape.result_length() <= length / 16);
}

void for_each_meeting(const HostJob& job, uint64_t begin, uint64_t end,
                      const std::function<void(std::span<const uint64_t>)>& use) {
  if (const auto sieves = sieves_of(job)) for_each_passing(*sieves, begin, end, use);
}

void add_shortlist(const HostJob& job, const Row& row, std::vector<uint64_t>& positions) {
  std::optional<std::vector<Sieve>> conditions = sieves_of(job);
  if (!conditions) return;
  std::vector<Sieve>& sieves = *conditions;
  if (row.length < kShortestBounded) return add_passing(sieves, row, positions);
  std::vector<uint64_t> sample;
  for_each_sampled(row.length, [&](uint64_t i) { sample.push_back(row.begin + i); });
  std::vector<uint64_t> passing = sample;
  if (const std::optional<Sieve> bound = find_bound(job, row, thin_out(sieves, passing))) {
    std::vector<Sieve> bounded = sieves;
    bounded.push_back(*bound);
    put_strictest_first(bounded, sample);
    const size_t before = positions.size();
    add_passing(bounded, row, positions);
    if (positions.size() - before >= job.shape.selection.start + row.result_length) return;
    positions.resize(before);
  }
  put_strictest_first(sieves, sample);
  add_passing(sieves, row, positions);
}

}  // namespace sortwire::cpu
