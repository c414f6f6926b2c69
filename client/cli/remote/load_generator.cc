#include "client/cli/remote/load_generator.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <utility>

#include "client/cli/table/stretches.h"
#include "kernels/core/key_codec.h"

namespace sortwire::cli {
namespace {

template <typename T, typename Draw>
Bytes draw_keys(uint64_t count, const Draw& prototype) {
  Array<T> keys(count);
  in_stretches(count, [&](uint64_t begin, uint64_t end) {
    std::mt19937_64 random(begin);
    std::generate(&keys[begin], keys.data() + end,
                  [&, draw = prototype]() mutable { return static_cast<T>(draw(random)); });
  });
  return Bytes(std::move(keys));
}

Bytes make_keys(KeyType type, uint64_t count) {
  if (type == KeyType::kF32) return draw_keys<float>(count, std::normal_distribution<float>());
  if (type == KeyType::kF64) return draw_keys<double>(count, std::normal_distribution<double>());
  return with_bits(width_of(type), [&]<typename Bits>(Bits) {
    return draw_keys<Bits>(count, [](auto& random) { return random(); });
  });
}

// Returns the keys in that order, having shown that it is the start of each row's stable sort.
template <typename Bits>
Bytes prove_order(std::span<const uint32_t> order, std::span<const Bits> keys, const LoadShape& shape,
                  KeyOrder key_order) {
  const uint64_t kept = shape.operation == Operation::kTopK ? std::min(shape.k, shape.length) : shape.length;
  if (order.size() != shape.rows * kept)
    throw Error("the server gave ", order.size(), " indices; expected ", shape.rows * kept);
  const KeyCodec<Bits> codec(key_order);
  const auto require = [&](bool is_right, uint64_t row) {
    if (!is_right) throw Error("the server's order is wrong in row ", row);
  };
  Array<Bits> sorted(order.size());
  in_stretches(order.size(), [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) {
      require(order[i] < shape.length, i / kept);
      sorted[i] = keys[i / kept * shape.length + order[i]];
    }
  });
  const auto entry = [&](uint64_t i) { return std::pair<Bits, uint64_t>(codec.encode(sorted[i]), order[i]); };
  in_stretches(order.size(), [&](uint64_t begin, uint64_t end) {
    for (uint64_t i = begin; i < end; ++i) require(i % kept == 0 || entry(i - 1) < entry(i), i / kept);
  });
  // No key that was left out may come before the last that was kept.
  for (uint64_t row = 0; kept < shape.length && row < shape.rows; ++row) {
    const auto last = entry((row + 1) * kept - 1);
    uint64_t up_to_last = 0;
    for (uint64_t i = 0; i < shape.length; ++i)
      up_to_last += std::pair(codec.encode(keys[row * shape.length + i]), i) <= last ? 1 : 0;
    require(up_to_last == kept, row);
  }
  return Bytes(std::move(sorted));
}

bool same_bytes(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

}  // namespace

Load::Load(const LoadShape& shape, Memory memory, const Client& client) : client_(client), memory_(memory) {
  // This comes before the keys are made, which for a mistyped shape would take long or fill this machine's
  // memory.
  const uint64_t count = checked_multiply(shape.rows, shape.length);
  const uint64_t limit = client.server_info().max_job_memory_bytes;
  if (const uint64_t bytes = checked_multiply(count, width_of(shape.type)); bytes > limit) {
    throw TooLarge("the keys alone take ", format_bytes(bytes), ", and the server allows a job ",
                   format_bytes(limit));
  }
  ordinary_keys_ = make_keys(shape.type, count);
  const bool is_top_k = shape.operation == Operation::kTopK;
  const KeyOrder order{shape.type, is_top_k ? Direction::kDescending : Direction::kAscending};
  request_ = {.keys = {{order, ordinary_keys_}},
              .rows = Rows::of_length(shape.length),
              .index_type = IndexType::kU32};
  if (is_top_k) request_.k = shape.k;

  right_indices_ = client.run(request_).indices;
  right_keys_ = with_bits(width_of(shape.type), [&]<typename Bits>(Bits) {
    return prove_order(right_indices_.as<uint32_t>(), ordinary_keys_.as<Bits>(), shape, order);
  });
  request_.returns_keys = shape.operation != Operation::kArgsort;
  if (!request_.returns_keys) right_keys_ = {};
  if (shape.operation == Operation::kSort) {
    request_.index_type.reset();
    right_indices_ = {};
  }
  move_keys();
}

void Load::move_keys() {
  std::span<const std::byte>& keys = request_.keys[0].bytes;
  if (memory_ == Memory::kOrdinary) return;
  if (memory_ == Memory::kShared) {
    shared_keys_ = client_.shared_array<std::byte>(keys.size());
    std::ranges::copy(keys, shared_keys_.begin());
    keys = shared_keys_;
  } else {
    uploaded_keys_ = client_.upload(keys);
    keys = uploaded_keys_;
  }
  ordinary_keys_ = {};
  if (!shared_keys_.is_resident() && !uploaded_keys_.is_resident()) {
    throw InvalidArgument(
        "the server cannot keep the keys: it must be reached directly, and for shared memory it must be on "
        "this "
        "machine and have a --shared-socket");
  }
}

uint64_t Load::bytes_moved() const {
  return request_.keys[0].bytes.size() + right_keys_.size() + right_indices_.size();
}

Load::Caller::Caller(const Load& load) : load_(load) {
  if (load.memory_ != Memory::kShared) return;
  const size_t keys_start = round_up(load.right_indices_.size(), sizeof(uint64_t));
  shared_ = load.client_.shared_array<std::byte>(keys_start + load.right_keys_.size());
  if (load.request_.index_type) into_.indices = std::span(shared_).first(load.right_indices_.size());
  if (load.request_.returns_keys) into_.keys = {std::span(shared_).subspan(keys_start)};
}

Report Load::Caller::check() {
  Result result = std::move(result_);
  const bool is_shared = load_.memory_ == Memory::kShared;
  const bool is_right =
      same_bytes(is_shared ? into_.indices : std::span(result.indices), load_.right_indices_) &&
      (!load_.request_.returns_keys ||
       same_bytes(is_shared ? into_.keys[0] : std::span(result.keys[0]), load_.right_keys_));
  if (!is_right) throw Error("the server gave a wrong result");
  // One byte of each page is enough to show a call that does not write.
  for (size_t i = 0; i < shared_.size(); i += 4 * kKiB) shared_[i] = ~shared_[i];
  return std::move(result.report);
}

}  // namespace sortwire::cli
