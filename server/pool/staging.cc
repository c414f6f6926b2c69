#include "server/pool/staging.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace sortwire::server {
namespace {

std::vector<Transfer> cut(std::span<const Transfer> transfers, uint64_t piece_bytes) {
  std::vector<Transfer> pieces;
  for (const auto& [target, source, bytes] : transfers) {
    for (uint64_t done = 0; done < bytes; done += piece_bytes) {
      pieces.push_back({target + done, source + done, std::min(piece_bytes, bytes - done)});
    }
  }
  return pieces;
}

}  // namespace

Staging::Staging(CudaAllocator& allocator, uint64_t slot_bytes, cudaStream_t stream)
    : slot_bytes_(slot_bytes), stream_(stream), memory_(allocator.pinned(kSlots * slot_bytes)) {
  for (Event& event : copied_) event = make_event(cudaEventDisableTiming);
}

std::byte* Staging::idle_slot(size_t turn) const {
  cuda::check(cudaEventSynchronize(copied_.at(turn % kSlots).get()), "finish work on the device");
  return memory_.get() + turn % kSlots * slot_bytes_;
}

void Staging::enqueue_copy(size_t turn, const Transfer& copy) const {
  cuda::check(cudaMemcpyAsync(copy.target, copy.source, copy.bytes, cudaMemcpyDefault, stream_),
              "start a copy");
  cuda::check(cudaEventRecord(copied_.at(turn % kSlots).get(), stream_), "record an event");
}

void Staging::upload(std::span<const Transfer> transfers) {
  const std::vector<Transfer> pieces = cut(transfers, slot_bytes_);
  for (size_t i = 0; i < pieces.size(); ++i) {
    std::byte* slot = idle_slot(i);
    std::memcpy(slot, pieces[i].source, pieces[i].bytes);
    enqueue_copy(i, {pieces[i].target, slot, pieces[i].bytes});
  }
}

void Staging::download(std::span<const Transfer> transfers) {
  const std::vector<Transfer> pieces = cut(transfers, slot_bytes_);
  for (size_t i = 0, started = 0; i < pieces.size(); ++i) {
    for (; started < std::min(pieces.size(), i + kSlots); ++started) {
      enqueue_copy(started, {idle_slot(started), pieces[started].source, pieces[started].bytes});
    }
    std::memcpy(pieces[i].target, idle_slot(i), pieces[i].bytes);
  }
}

}  // namespace sortwire::server
