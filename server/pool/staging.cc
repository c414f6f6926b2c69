#include "server/pool/staging.h"

#include <algorithm>
#include <utility>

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

Staging::Staging(uint64_t slot_bytes, cudaStream_t stream)
    : slot_bytes_(slot_bytes), stream_(stream), memory_(allocate_pinned(kSlots * slot_bytes)) {
  for (Event& event : copied_) event = make_event(cudaEventDisableTiming);
}

void Staging::copy_pinned(const Transfer& whole) const {
  // Another worker's copy can start only between two of ours.
  constexpr uint64_t kLongestCopy = 16 * kMiB;
  std::vector<Transfer> copies;
  cut(whole, kLongestCopy, copies);
  for (const auto& [target, source, bytes] : copies)
    cuda::check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "start a copy");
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

size_t Staging::upload_staged(Upload upload, size_t turn) const {
  for (auto piece = upload.pieces.begin(); piece != upload.pieces.end(); ++turn) {
    Pieces slotful;
    uint64_t size = 0;
    while (size < slot_bytes_ && piece != upload.pieces.end()) {
      const size_t taken =
          slotful.emplace_back(piece->first(std::min(piece->size(), slot_bytes_ - size))).size();
      size += taken;
      *piece = piece->subspan(taken);
      if (piece->empty()) ++piece;
    }
    std::byte* slot = idle_slot(turn);
    cpu::parallel_join(slot, slotful);
    enqueue_copy(turn, {std::exchange(upload.target, upload.target + size), slot, size});
  }
  return turn;
}

void Staging::upload(std::span<const Upload> uploads) {
  size_t turn = 0;
  for (const auto& [target, pieces] : uploads) {
    if (pieces.size() == 1 && (pieces[0].empty() || is_pinned(pieces[0].data()))) {
      copy_pinned({target, pieces[0].data(), pieces[0].size()});
    } else {
      turn = upload_staged({target, pieces}, turn);
    }
  }
}

void Staging::download(std::span<const Transfer> transfers) {
  std::vector<Transfer> pieces;
  for (const Transfer& whole : transfers) {
    if (whole.bytes != 0) is_pinned(whole.target) ? copy_pinned(whole) : cut(whole, slot_bytes_, pieces);
  }
  for (size_t i = 0, started = 0; i < pieces.size(); ++i) {
    for (; started < std::min(pieces.size(), i + kSlots); ++started) {
      enqueue_copy(started, {idle_slot(started), pieces[started].source, pieces[started].bytes});
    }
    cpu::parallel_copy(pieces[i].target, idle_slot(i), pieces[i].bytes);
  }
}

}  // namespace sortwire::server
