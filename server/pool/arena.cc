#include "server/pool/arena.h"

#include "kernels/core/sizes.h"

namespace sortwire::server {

std::byte* Arena::find_gap(uint64_t bytes) const {
  std::byte* begin = memory_.data;
  const auto fits_before = [&](const std::byte* end) { return static_cast<uint64_t>(end - begin) >= bytes; };
  for (const auto& [start, size] : lent_) {
    if (fits_before(start)) return begin;
    begin = start + size;
  }
  return fits_before(memory_.data + memory_.size) ? begin : nullptr;
}

DeviceSpan Arena::acquire(uint64_t bytes) {
  if (bytes > size())
    throw TooLarge("a slab needs ", format_bytes(bytes), " of a device's ", format_bytes(size()));
  if (bytes == 0) return {};
  std::unique_lock lock(mutex_);
  const uint64_t ticket = tickets_issued_++;
  changed_.wait(lock, [&] { return ticket == tickets_served_ && find_gap(bytes) != nullptr; });
  ++tickets_served_;
  changed_.notify_all();
  std::byte* start = find_gap(bytes);
  lent_.emplace(start, bytes);
  return {start, bytes};
}

void Arena::release(DeviceSpan range) {
  const std::lock_guard lock(mutex_);
  lent_.erase(range.data);
  changed_.notify_all();
}

uint64_t Arena::bytes_in_use() const {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (const auto& [start, size] : lent_) bytes += size;
  return bytes;
}

}  // namespace sortwire::server
