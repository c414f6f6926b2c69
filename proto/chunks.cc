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

uint64_t ArrayId::width(const JobShape& shape) const {
  switch (kind) {
    case v1::ARRAY_KIND_KEYS: return shape.width(column);
    case v1::ARRAY_KIND_VALUES: return shape.value_widths[column];
    case v1::ARRAY_KIND_INDICES: return shape.index_width();
    default: return 0;
  }
}

void ChunkWriter::add(ArrayId id, std::span<const std::byte> bytes, uint64_t width) {
  arrays_.push_back({id, bytes, width});
}

std::optional<grpc::ByteBuffer> ChunkWriter::next(const Lender& lender, uint64_t ready_count) {
  const auto sendable = [&](const Progress& array) {
    const bool is_all_ready = array.width == 0 || ready_count >= array.bytes.size() / array.width;
    return (is_all_ready ? array.bytes.size() : ready_count * array.width) - array.sent;
  };
  const auto turn = [&](const Progress& array) {
    if (sendable(array) == 0) return UINT64_MAX;
    return array.width == 0 ? 0 : 1 + array.sent / array.width;
  };
  const auto array = std::ranges::min_element(arrays_, {}, turn);
  if (array == arrays_.end() || sendable(*array) == 0) return std::nullopt;

  v1::Chunk chunk;
  chunk.set_array(array->id.kind);
  chunk.set_column(array->id.column);
  const std::span data = array->bytes.subspan(array->sent, std::min(sendable(*array), kChunkBytes));
  array->sent += data.size();
  return serialize(chunk, path_, data, lender);
}

void ChunkReader::expect(ArrayId id, std::span<std::byte> destination, uint64_t width) {
  arrays_[id] = {destination, width};
}

void ChunkReader::accept(const v1::Chunk& chunk, const Payload& data) {
  const ArrayId id{chunk.array(), chunk.column()};
  const auto found = arrays_.find(id);
  if (found == arrays_.end())
    throw InvalidArgument("a chunk is for ", id.name(), ", which the header does not announce");
  auto& [destination, width, received] = found->second;
  if (data.size() > destination.size() - received) {
    throw InvalidArgument("the stream has at least ", received + data.size(), " bytes of ", id.name(),
                          "; the header announced ", destination.size());
  }
  data.copy_to(destination.data() + received);
  received += data.size();
}

bool ChunkReader::has_all_of(ArrayId id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() || found->second.is_complete();
}

uint64_t ChunkReader::whole_count() const {
  uint64_t count = UINT64_MAX;
  for (const auto& [id, array] : arrays_) {
    if (array.width != 0 && !array.is_complete()) count = std::min(count, array.received / array.width);
  }
  return count;
}

void ChunkReader::check_complete() const {
  for (const auto& [id, array] : arrays_) {
    if (array.is_complete()) continue;
    throw InvalidArgument("the stream ended after ", array.received, " bytes of ", id.name(),
                          "; the header announced ", array.destination.size());
  }
}

}  // namespace sortwire::wire
