#include "wire/chunks.h"

#include <algorithm>

#include "wire/limits.h"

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
  if (!bytes.empty()) turns_.emplace(arrays_.back().turn(), arrays_.size() - 1);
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
  chunk.set_array(array.id.kind);
  chunk.set_column(array.id.column);
  const std::span data = array.bytes.subspan(array.sent, std::min(sendable, kChunkBytes));
  array.sent += data.size();
  turns_.erase(turns_.begin());
  if (array.sent < array.bytes.size()) turns_.emplace(array.turn(), number);
  return serialize(chunk, path_, data, lender);
}

void ChunkReader::expect(ArrayId id, std::span<std::byte> destination, uint64_t width) {
  if ((arrays_[id] = {destination, width}).lacks_elements()) whole_counts_.insert(0);
}

void ChunkReader::accept(const v1::Chunk& chunk, const Payload& data) {
  const ArrayId id{chunk.array(), chunk.column()};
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
