// Copies between the host and a device. Pinned memory goes directly. Ordinary memory goes through a ring of
// pinned slots, so that the CPU fills or empties one slot while the bus carries another.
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

// The pieces go end to end.
struct Upload {
  std::byte* target;
  Pieces pieces;
};

class Staging {
 public:
  Staging(uint64_t slot_bytes, cudaStream_t stream);

  // These are complete when the stream is.
  void upload(std::span<const Upload> uploads);
  void download(std::span<const Transfer> transfers);

 private:
  static constexpr size_t kSlots = 4;

  void copy_pinned(const Transfer& whole) const;
  // Returns the next turn.
  size_t upload_staged(Upload upload, size_t turn) const;
  std::byte* idle_slot(size_t turn) const;
  void enqueue_copy(size_t turn, const Transfer& copy) const;

  const uint64_t slot_bytes_;
  cudaStream_t stream_;
  PinnedMemory memory_;
  std::array<Event, kSlots> copied_;
};

}  // namespace sortwire::server
