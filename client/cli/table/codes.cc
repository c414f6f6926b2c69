#include "client/cli/table/codes.h"

#include <algorithm>
#include <bit>
#include <mutex>

#include "client/cli/table/stretches.h"
#include "client/cpp/request.h"
#include "kernels/core/key_codec.h"

namespace sortwire::cli {
namespace {

class Encoder {
 public:
  Encoder(const ValueColumn& values, Direction direction, std::vector<Codes>& keys)
      : values_(values), direction_(direction), keys_(keys) {}

  // code_of(row) is a u64 in the order of the values.
  template <typename CodeOf>
  void add(const CodeOf& code_of) {
    const auto [least, most] = range_of(code_of);
    const uint64_t span = least > most ? 0 : most - least;
    const bool is_ascending = direction_ == Direction::kAscending;
    if (span == UINT64_MAX) {
      // No code is left over for missing values.
      write(1, [&](uint64_t row) { return values_.is_missing(row) == is_ascending ? 1 : 0; });
      return write(span, [&](uint64_t row) { return values_.is_missing(row) ? 0 : code_of(row); });
    }
    const uint64_t missing = is_ascending ? span + 1 : 0;
    const uint64_t zero = is_ascending ? least : least - 1;
    write(span + 1, [&](uint64_t row) { return values_.is_missing(row) ? missing : code_of(row) - zero; });
  }

 private:
  template <typename CodeOf>
  std::pair<uint64_t, uint64_t> range_of(const CodeOf& code_of) const {
    std::pair<uint64_t, uint64_t> range(UINT64_MAX, 0);
    std::mutex mutex;
    in_stretches(values_.bits.size(), [&](uint64_t begin, uint64_t end) {
      uint64_t least = UINT64_MAX;
      uint64_t most = 0;
      for (uint64_t row = begin; row < end; ++row) {
        if (values_.is_missing(row)) continue;
        const uint64_t code = code_of(row);
        least = std::min(least, code);
        most = std::max(most, code);
      }
      const std::lock_guard lock(mutex);
      range = {std::min(range.first, least), std::max(range.second, most)};
    });
    return range;
  }

  template <typename CodeOf>
  void write(uint64_t greatest, const CodeOf& code_of) {
    with_bits(std::bit_ceil(divide_up<uint64_t>(std::bit_width(greatest), 8)), [&]<typename Bits>(Bits) {
      Array<Bits> codes(values_.bits.size());
      for_each_row(codes.size(), [&](uint64_t row) { codes[row] = static_cast<Bits>(code_of(row)); });
      keys_.push_back({{key_type_of<Bits>(), direction_}, Bytes(std::move(codes))});
    });
  }

  const ValueColumn& values_;
  const Direction direction_;
  std::vector<Codes>& keys_;
};

}  // namespace

void add_codes(const ValueColumn& values, Direction direction, std::vector<Codes>& keys) {
  const auto code_of = [](int64_t integer) { return static_cast<uint64_t>(integer) ^ uint64_t { 1 } << 63; };
  Encoder encoder(values, direction, keys);
  encoder.add([&](uint64_t row) { return code_of(values.bits[row]); });
  if (!values.remainders.empty()) encoder.add([&](uint64_t row) { return code_of(values.remainders[row]); });
}

}  // namespace sortwire::cli
