#include "proto/chunks.h"

#include <algorithm>

#include "proto/limits.h"

namespace sortwire::wire {

ArrayId ArrayId::of_column(const JobShape& shape, size_t column) {
  if (shape.is_key(column)) return {v1::ARRAY_KIND_KEYS, static_cast<uint32_t>(column)};
  return {v1::ARRAY_KIND_VALUES, static_cast<uint32_t>(column - shape.keys.size())};
}

std::string ArrayId::name() const {
  const auto subscripted = [&](const char* field) { return field + ('[' + std::to_string(column) + ']'); };
  const auto plain = [&](const char* field) { return column == 0 ? field : subscripted(field); };
  switch (kind) {
    case v1::ARRAY_KIND_KEYS: return subscripted("keys");
    case v1::ARRAY_KIND_VALUES: return subscripted("values");
    case v1::ARRAY_KIND_ROW_OFFSETS: return plain("row_offsets");
    case v1::ARRAY_KIND_ROW_K: return plain("row_k");
    case v1::ARRAY_KIND_INDICES: return plain("indices");
    default: return concat("array kind ", kind);
  }
}

void ChunkWriter::add(ArrayId id, std::span<const std::byte> bytes) {
  if (!bytes.empty()) unsent_.emplace_back(id, bytes);
}

void ChunkWriter::fill_next(v1::Chunk& chunk) {
  auto& [id, bytes] = unsent_.front();
  const size_t size = std::min(bytes.size(), kChunkBytes);
  chunk.set_array(id.kind);
  chunk.set_column(id.column);
  chunk.mutable_data()->assign(reinterpret_cast<const char*>(bytes.data()), size);
  bytes = bytes.subspan(size);
  if (bytes.empty()) unsent_.pop_front();
}

void ChunkReader::expect(ArrayId id, std::span<std::byte> destination) { arrays_[id] = {destination}; }

void ChunkReader::accept(const v1::Chunk& chunk) {
  const ArrayId id{chunk.array(), chunk.column()};
  const auto found = arrays_.find(id);
  if (found == arrays_.end())
    throw InvalidArgument("a chunk is for ", id.name(), ", which the header does not have");
  auto& [destination, received] = found->second;
  const auto bytes = std::as_bytes(std::span(chunk.data()));
  if (bytes.size() > destination.size() - received) {
    throw InvalidArgument("the stream has at least ", received + bytes.size(), " bytes of ", id.name(),
                          "; the header announced ", destination.size());
  }
  std::ranges::copy(bytes, destination.data() + received);
  received += bytes.size();
}

bool ChunkReader::has_all_of(ArrayId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() || found->second.received == found->second.destination.size();
}

void ChunkReader::check_complete() const {
  for (const auto& [id, progress] : arrays_) {
    if (progress.received == progress.destination.size()) continue;
    throw InvalidArgument("the stream ended after ", progress.received, " bytes of ", id.name(),
                          "; the header announced ", progress.destination.size());
  }
}

}  // namespace sortwire::wire
