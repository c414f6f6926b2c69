#include "server/pool/staging.h"

#include <algorithm>

#include "kernels/cpu/copy.h"

namespace sortwire::server {
namespace {

void cut(const Transfer& whole, uint64_t piece_bytes, std::vector<Transfer>& pieces) {
  for (uint64_t done = 0; done < whole.bytes; done += piece_bytes)
    pieces.push_back({whole.target + done, whole.source + done, std::min(piece_bytes, whole.bytes - done)});
}

bool is_pinned(const void* memory) {
  cudaPointerAttributes attributes{};
  cuda::check(cudaPointerGetAttributes(&attributes, memory), "look up host memory");
  return attributes.type == cudaMemoryTypeHost;
}

}  // namespace

Staging::Staging(CudaAllocator& allocator, uint64_t slot_bytes, cudaStream_t stream)
    : slot_bytes_(slot_bytes), stream_(stream), memory_(allocator.pinned(kSlots * slot_bytes)) {
  for (Event& event : copied_) event = make_event(cudaEventDisableTiming);
}

std::vector<Transfer> Staging::copy_pinned(std::span<const Transfer> transfers,
                                           cudaMemcpyKind direction) const {
  // Another lane's copy can start only between two of ours.
  constexpr uint64_t kLongestCopy = 16 * kMiB;
  std::vector<Transfer> direct;
  std::vector<Transfer> staged;
  for (const Transfer& transfer : transfers) {
    if (transfer.bytes == 0) continue;
    is_pinned(direction == cudaMemcpyHostToDevice ? transfer.source : transfer.target)
        ? cut(transfer, kLongestCopy, direct)
        : cut(transfer, slot_bytes_, staged);
  }
  for (const auto& [target, source, bytes] : direct)
    cuda::check(cudaMemcpyAsync(target, source, bytes, direction, stream_), "start a copy");
  return staged;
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
  const std::vector<Transfer> pieces = copy_pinned(transfers, cudaMemcpyHostToDevice);
  for (size_t i = 0; i < pieces.size(); ++i) {
    std::byte* slot = idle_slot(i);
    cpu::parallel_copy(slot, pieces[i].source, pieces[i].bytes);
    enqueue_copy(i, {pieces[i].target, slot, pieces[i].bytes});
  }
}

void Staging::download(std::span<const Transfer> transfers) {
  const std::vector<Transfer> pieces = copy_pinned(transfers, cudaMemcpyDeviceToHost);
  for (size_t i = 0, started = 0; i < pieces.size(); ++i) {
    for (; started < std::min(pieces.size(), i + kSlots); ++started) {
      enqueue_copy(started, {idle_slot(started), pieces[started].source, pieces[started].bytes});
    }
    cpu::parallel_copy(pieces[i].target, idle_slot(i), pieces[i].bytes);
  }
}

}  // namespace sortwire::server
