#include "server/pool/arena.h"

#include <algorithm>

#include "kernels/core/sizes.h"

namespace sortwire::server {
namespace {

// Every lease looks through them all.
constexpr size_t kMostRanges = 1024;

DeviceSpan aligned(DeviceSpan memory) {
  const uint64_t skipped =
      std::min(-reinterpret_cast<uintptr_t>(memory.data) % Arena::kAlignment, memory.size);
  return {memory.data + skipped, (memory.size - skipped) / Arena::kAlignment * Arena::kAlignment};
}

}  // namespace

Arena::Lease::Lease(Arena& arena, uint64_t bytes, std::span<const CacheableInput> inputs)
    : arena_(arena), inputs_(inputs) {
  if (bytes > arena.size())
    throw TooLarge("a slab needs ", format_bytes(bytes), " of a device's ", format_bytes(arena.size()));
  if (bytes == 0) return;
  const auto is_in_use = [](const auto& entry) { return entry.second.user_count != 0; };
  std::unique_lock lock(arena.mutex_);
  const uint64_t ticket = arena.tickets_issued_++;
  arena.changed_.wait(lock, [&] {
    if (ticket != arena.tickets_served_) return false;
    if (arena.try_grant(*this, bytes)) return true;
    if (std::ranges::any_of(arena.ranges_, is_in_use)) return false;
    // The job's own hits are in its way.
    arena.ranges_.clear();
    return arena.try_grant(*this, bytes);
  });
  ++arena.tickets_served_;
  arena.changed_.notify_all();
}

Arena::Lease::~Lease() {
  const std::lock_guard lock(arena_.mutex_);
  arena_.give_back(*this);
  arena_.changed_.notify_all();
}

std::optional<Arena::Place> Arena::Lease::place_of(ArrayId id) const {
  const auto found = places_.find(id);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

Report Arena::Lease::keep_inputs() {
  Report report;
  const std::lock_guard lock(arena_.mutex_);
  for (std::byte* start : held_) arena_.ranges_.at(start).is_filled = true;
  for (const CacheableInput& input : inputs_) {
    const std::optional<Place> place = place_of(input.id);
    const bool is_hit = place && place->is_hit;
    ++(is_hit ? arena_.hit_count_ : arena_.miss_count_);
    report.cache_hit_bytes += is_hit ? input.bytes.size() : 0;
    report.cache_held_bytes += place ? input.bytes.size() : 0;
  }
  return report;
}

Arena::Arena(DeviceSpan memory) : memory_(aligned(memory)) {}

bool Arena::Range::serves(const CacheableInput& input) const {
  const uint64_t skipped =
      reinterpret_cast<uintptr_t>(input.bytes.data()) - reinterpret_cast<uintptr_t>(copied.bytes.data());
  return is_fresh_copy() && skipped <= copied.bytes.size() &&
         input.bytes.size() <= copied.bytes.size() - skipped && skipped % input.alignment == 0;
}

bool Arena::try_grant(Lease& lease, uint64_t bytes) {
  drop_useless();
  const auto hold = [&](std::byte* start, const CacheableInput& input, bool is_hit) {
    Range& range = ranges_.at(start);
    range.last_use = tickets_served_ + 1;
    lease.held_.push_back(start);
    lease.places_[input.id] = {start + (input.bytes.data() - range.copied.bytes.data()), is_hit};
    bytes -= round_up(input.bytes.size(), kAlignment);
  };
  // All the hits are held before any room is made.
  std::vector<const CacheableInput*> misses;
  for (const CacheableInput& input : lease.inputs_) {
    const auto found =
        std::ranges::find_if(ranges_, [&](const auto& entry) { return entry.second.serves(input); });
    if (found == ranges_.end()) misses.push_back(&input);
    // While another worker is still copying the input, this one makes a copy in its own memory.
    if (found == ranges_.end() || !found->second.is_filled) continue;
    ++found->second.user_count;
    hold(found->first, input, true);
  }
  for (const CacheableInput* input : misses) {
    const uint64_t size = round_up(input->bytes.size(), kAlignment);
    std::byte* start = make_room(size, true);
    if (start == nullptr) break;
    ranges_.emplace(start, Range{size, *input});
    hold(start, *input, false);
  }
  lease.memory_.size = round_up(bytes, kAlignment);
  if (bytes == 0) return true;
  lease.memory_.data = make_room(lease.memory_.size, false);
  if (lease.memory_.data == nullptr) {
    give_back(lease);
    return false;
  }
  ranges_.emplace(lease.memory_.data, Range{lease.memory_.size});
  lease.held_.push_back(lease.memory_.data);
  return true;
}

void Arena::give_back(Lease& lease) {
  for (std::byte* start : lease.held_) --ranges_.at(start).user_count;
  lease.held_.clear();
  lease.places_.clear();
  drop_useless();
}

void Arena::drop_useless() {
  std::erase_if(ranges_, [](const auto& entry) {
    return entry.second.user_count == 0 && !(entry.second.is_filled && entry.second.is_fresh_copy());
  });
  while (ranges_.size() > kMostRanges) {
    const auto oldest = std::ranges::min_element(ranges_, {}, [](const auto& entry) {
      return std::pair(entry.second.user_count, entry.second.last_use);
    });
    if (oldest->second.user_count != 0) return;
    ranges_.erase(oldest);
  }
}

// Returns null, and drops nothing, if no copies can be dropped to make the room.
std::byte* Arena::make_room(uint64_t bytes, bool is_for_copy) {
  std::vector<uint64_t> ages = {UINT64_MAX};
  for (const auto& [start, range] : ranges_) ages.push_back(range.last_use);
  std::ranges::sort(ages);
  const auto oldest_kept = std::ranges::partition_point(
      ages, [&](uint64_t age) { return find_gap(bytes, is_for_copy, age) == nullptr; });
  if (oldest_kept == ages.end()) return nullptr;
  std::byte* gap = find_gap(bytes, is_for_copy, *oldest_kept);
  std::erase_if(ranges_, [&](const auto& entry) {
    return entry.first < gap + bytes && gap < entry.first + entry.second.size;
  });
  return gap;
}

// Copies gather at the top and leases' own memory at the bottom, so that they do not break each other up.
std::byte* Arena::find_gap(uint64_t bytes, bool is_for_copy, uint64_t oldest_kept) const {
  std::byte* found = nullptr;
  std::byte* begin = memory_.data;
  const auto try_gap_before = [&](std::byte* end) {
    if (static_cast<uint64_t>(end - begin) >= bytes && (is_for_copy || found == nullptr))
      found = is_for_copy ? end - bytes : begin;
  };
  for (const auto& [start, range] : ranges_) {
    if (range.user_count == 0 && range.last_use < oldest_kept) continue;
    try_gap_before(start);
    begin = start + range.size;
  }
  try_gap_before(memory_.data + memory_.size);
  return found;
}

void Arena::describe(DeviceStatus& status) const {
  const std::lock_guard lock(mutex_);
  status.memory_bytes += size();
  status.cache_hits += hit_count_;
  status.cache_misses += miss_count_;
  for (const auto& [start, range] : ranges_) {
    status.memory_in_use_bytes += range.user_count == 0 ? 0 : range.size;
    status.cache_bytes += range.is_filled && range.is_fresh_copy() ? range.size : 0;
  }
}

bool Arena::has(const CacheableInput& input) const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(ranges_, [&](const auto& entry) { return entry.second.serves(input); });
}

}  // namespace sortwire::server
