#include "wire/chunks.h"

#include <algorithm>

#include "wire/limits.h"

namespace sortwire::wire {
namespace {

uint64_t key_width(const JobArray& array) { return array.describes_rows() ? 0 : array.width; }

}  // namespace

void ChunkWriter::add(const JobArray& array, const std::byte* source) {
  arrays_.push_back({array, {source, array.bytes()}, key_width(array)});
  if (array.count != 0) turns_.emplace(arrays_.back().turn(), arrays_.size() - 1);
}

std::optional<grpc::ByteBuffer> ChunkWriter::next(const Lender& lender, uint64_t ready_count) {
  if (turns_.empty()) return std::nullopt;
  const size_t number = turns_.begin()->second;
  Progress& array = arrays_[number];
  const bool is_all_ready = array.width == 0 || ready_count >= array.bytes.size() / array.width;
  const uint64_t sendable = (is_all_ready ? array.bytes.size() : ready_count * array.width) - array.sent;
  // If the array that is furthest behind has nothing ready, none has.
  if (sendable == 0) return std::nullopt;

  v1::Chunk chunk;
  chunk.set_array(static_cast<v1::ArrayKind>(array.id.kind));
  chunk.set_column(array.id.column);
  const std::span data = array.bytes.subspan(array.sent, std::min(sendable, kChunkBytes));
  array.sent += data.size();
  turns_.erase(turns_.begin());
  if (array.sent < array.bytes.size()) turns_.emplace(array.turn(), number);
  return serialize(chunk, path_, data, lender);
}

void ChunkReader::expect(const JobArray& array, std::byte* destination) {
  const Progress progress{{destination, array.bytes()}, key_width(array)};
  arrays_[{array.kind, array.column}] = progress;
  if (progress.lacks_elements()) whole_counts_.insert(0);
}

void ChunkReader::accept(const v1::Chunk& chunk, const Payload& data) {
  const ArrayId id = array_of(chunk);
  const auto found = arrays_.find(id);
  if (found == arrays_.end())
    throw InvalidArgument("a chunk is for ", id.name(), ", which the header does not announce");
  Progress& array = found->second;
  if (data.size() > array.destination.size() - array.received) {
    throw InvalidArgument("the stream has at least ", array.received + data.size(), " bytes of ", id.name(),
                          "; the header announced ", array.destination.size());
  }
  data.copy_to(array.destination.data() + array.received);
  if (array.lacks_elements()) whole_counts_.erase(whole_counts_.find(array.received / array.width));
  array.received += data.size();
  if (array.lacks_elements()) whole_counts_.insert(array.received / array.width);
}

bool ChunkReader::has_all_of(ArrayId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() || found->second.is_complete();
}

uint64_t ChunkReader::whole_count() const {
  return whole_counts_.empty() ? UINT64_MAX : *whole_counts_.begin();
}

void ChunkReader::check_complete() const {
  for (const auto& [id, array] : arrays_) {
    if (array.is_complete()) continue;
    throw InvalidArgument("the stream ended after ", array.received, " bytes of ", id.name(),
                          "; the header announced ", array.destination.size());
  }
}

}  // namespace sortwire::wire
