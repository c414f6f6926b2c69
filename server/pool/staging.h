// Copies between ordinary host memory and a device through a ring of pinned slots, so that the CPU fills or
// empties one slot while the bus carries another.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "server/pool/cuda_handles.h"

namespace sortwire::server {

struct Transfer {
  std::byte* target;
  const std::byte* source;
  uint64_t bytes;
};

class Staging {
 public:
  Staging(CudaAllocator& allocator, uint64_t slot_bytes, cudaStream_t stream);

  // Returns when the sources have been read. The copies finish in stream order.
  void upload(std::span<const Transfer> transfers);
  // Returns when the targets have been written.
  void download(std::span<const Transfer> transfers);

 private:
  static constexpr size_t kSlots = 4;

  // Waits until the bus is done with the slot of this turn.
  std::byte* idle_slot(size_t turn) const;
  void enqueue_copy(size_t turn, const Transfer& copy) const;

  const uint64_t slot_bytes_;
  cudaStream_t stream_;
  PinnedMemory memory_;
  std::array<Event, kSlots> copied_;
};

}  // namespace sortwire::server
