#include "client/cpp/buffer.h"

#include <algorithm>
#include <atomic>

#include "client/cpp/in_parallel.h"
#include "kernels/core/sizes.h"
#include "proto/limits.h"
#include "proto/tickets.h"

namespace sortwire::client {
namespace {

constexpr uint64_t kPageBytes = 4 * kKiB;

v1::BufferSpec spec_of(uint64_t size, bool is_shared) {
  v1::BufferSpec spec;
  spec.set_size_bytes(size);
  spec.set_kind(is_shared ? v1::BUFFER_KIND_SHARED : v1::BUFFER_KIND_REMOTE);
  return spec;
}

std::atomic_ref<uint64_t> mark_of(const Mapping& mapping) {
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(mapping.bytes().data()));
}

// Calls function(share, connection) in parallel, where the shares together cover the extents.
template <typename Byte, typename Function>
void share_out(const std::vector<Extent<Byte>>& extents, const Route& route, const Function& function) {
  uint64_t total = 0;
  for (const Extent<Byte>& extent : extents) total += extent.bytes.size();
  if (total == 0) return;
  const uint64_t count = std::min<uint64_t>(route.width(), divide_up(total, wire::kChunkBytes));
  in_parallel(count, [&](size_t i) {
    std::vector<Extent<Byte>> share;
    uint64_t position = 0;
    for (const auto& [bytes, offset] : extents) {
      const auto within = [&](uint64_t bound) {
        return std::clamp(bound, position, position + bytes.size()) - position;
      };
      const uint64_t begin = within(total * i / count);
      const uint64_t end = within(total * (i + 1) / count);
      if (begin < end) share.push_back({bytes.subspan(begin, end - begin), offset + begin});
      position += bytes.size();
    }
    function(share, route[i]);
  });
}

}  // namespace

Buffer::Buffer(const Connection& connection, uint64_t size, const std::string& shared_socket,
               const Scope& scope)
    : start_(shared_socket.empty() ? 0 : kPageBytes),
      size_(size),
      lease_(connection, spec_of(checked_add(start_, size), !shared_socket.empty()), scope) {
  if (shared_socket.empty()) return;
  try {
    mapping_ = Mapping(start_ + size, MAP_SHARED | MAP_POPULATE,
                       wire::redeem_ticket(shared_socket, lease_.terms().ticket()));
  } catch (const std::system_error& error) {
    throw NotFound(error.what());
  }
  mark_of(mapping_) = 1;
}

v1::BufferRange Buffer::range(uint64_t offset, uint64_t length) const {
  v1::BufferRange range;
  range.set_buffer_id(lease_.terms().buffer_id());
  range.set_offset(start_ + offset);
  range.set_length(length);
  return range;
}

bool Buffer::is_intact() const { return mark_of(mapping_) != 0; }

bool Buffer::is_found(const Route& route) const {
  try {
    in_parallel(route.width(), [&](size_t i) { read_remote({{}, 0}, route[i], route.scope()); });
    return true;
  } catch (const NotFound&) {
    return false;
  }
}

void Buffer::write(const std::vector<Extent<const std::byte>>& extents, const Route& route) const {
  share_out(extents, route, [&](std::span<Extent<const std::byte>> share, const Connection& connection) {
    if (!is_shared()) return write_remote(share, connection, route.scope());
    for (const auto& [source, offset] : share) std::ranges::copy(source, bytes().data() + offset);
  });
}

void Buffer::read(const std::vector<Extent<std::byte>>& extents, const Route& route) const {
  share_out(extents, route, [&](std::span<Extent<std::byte>> share, const Connection& connection) {
    for (const Extent<std::byte>& extent : share) {
      if (is_shared()) {
        std::copy_n(bytes().data() + extent.offset, extent.bytes.size(), extent.bytes.data());
      } else {
        read_remote(extent, connection, route.scope());
      }
    }
  });
  if (is_shared() && !is_intact())
    throw NotFound("the server released a shared buffer before its result was read");
}

void Buffer::write_remote(std::span<Extent<const std::byte>> extents, const Connection& connection,
                          const Scope& scope) const {
  v1::WriteBufferRequest message;
  message.set_buffer_id(lease_.terms().buffer_id());
  const auto send = [&](const wire::Lender& lender) -> std::optional<grpc::ByteBuffer> {
    if (extents.empty()) return std::nullopt;
    auto& [unsent, offset] = extents.front();
    const std::span data = unsent.first(std::min(unsent.size(), wire::kChunkBytes));
    message.set_offset(std::exchange(offset, offset + data.size()));
    unsent = unsent.subspan(data.size());
    if (unsent.empty()) extents = extents.subspan(1);
    return wire::serialize(message, wire::kWriteBufferData, data, lender);
  };
  connection.exchange("WriteBuffer", scope, send, [](grpc::ByteBuffer&) {});
}

void Buffer::read_remote(Extent<std::byte> extent, const Connection& connection, const Scope& scope) const {
  v1::ReadBufferRequest request;
  *request.mutable_range() = range(extent.offset, extent.bytes.size());
  std::optional unsent = wire::serialize(request);
  std::span unread = extent.bytes;
  const auto receive = [&](grpc::ByteBuffer& received) {
    v1::ReadBufferResponse message;
    const wire::Payload data(received, wire::kReadBufferData, message);
    if (data.size() > unread.size()) throw Error("the server returned more of a buffer than was asked for");
    data.copy_to(unread.data());
    unread = unread.subspan(data.size());
  };
  connection.exchange(
      "ReadBuffer", scope, [&](const wire::Lender&) { return std::exchange(unsent, {}); }, receive);
  if (!unread.empty()) throw Error("the server returned less of a buffer than was asked for");
}

}  // namespace sortwire::client
