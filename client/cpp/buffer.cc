#include "client/cpp/buffer.h"

#include <algorithm>

#include "client/cpp/fork.h"
#include "client/cpp/in_parallel.h"
#include "kernels/core/sizes.h"
#include "wire/limits.h"
#include "wire/tickets.h"

namespace sortwire::client {
namespace {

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

Buffer::Buffer(std::shared_ptr<Lease> lease, v1::BufferLease terms, uint64_t size)
    : lease_(std::move(lease)), terms_(std::move(terms)), size_(size) {}

Buffer::~Buffer() { is_inherited() ? abandon(lease_) : lease_->remove(terms_.buffer_id()); }

void Buffer::map(const std::string& shared_socket) {
  try {
    mapping_ = Mapping(size_, MAP_SHARED | MAP_POPULATE, wire::redeem_ticket(shared_socket, terms_.ticket()));
  } catch (const std::system_error& error) {
    throw NotFound(error.what());
  }
}

v1::BufferRange Buffer::range(uint64_t offset, uint64_t length) const {
  v1::BufferRange range;
  range.set_buffer_id(terms_.buffer_id());
  range.set_offset(offset);
  range.set_length(length);
  return range;
}

bool Buffer::is_found(const Route& route) const {
  try {
    in_parallel(route.width(),
                [&](size_t i) { read_remote(std::array{Extent<std::byte>{}}, route[i], route.scope()); });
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
    if (!is_shared()) return read_remote(share, connection, route.scope());
    for (const auto& [target, offset] : share)
      std::copy_n(bytes().data() + offset, target.size(), target.data());
  });
}

void Buffer::write_remote(std::span<Extent<const std::byte>> extents, const Connection& connection,
                          const Scope& scope) const {
  v1::WriteBufferRequest message;
  message.set_buffer_id(terms_.buffer_id());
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

// It reads the gaps between the extents too, and drops them.
void Buffer::read_remote(std::span<const Extent<std::byte>> extents, const Connection& connection,
                         const Scope& scope) const {
  uint64_t position = extents.front().offset;
  const uint64_t end = extents.back().end();
  v1::ReadBufferRequest request;
  *request.mutable_range() = range(position, end - position);
  std::optional unsent = wire::serialize(request);
  const auto receive = [&](grpc::ByteBuffer& received) {
    v1::ReadBufferResponse message;
    const wire::Payload data(received, wire::kReadBufferData, message);
    const uint64_t begin = std::exchange(position, position + data.size());
    if (position > end) throw Error("the server returned more of a buffer than was asked for");
    for (; !extents.empty() && extents.front().offset < position; extents = extents.subspan(1)) {
      const Extent<std::byte>& extent = extents.front();
      const uint64_t from = std::max(begin, extent.offset);
      data.copy_to(extent.bytes.subspan(from - extent.offset, std::min(position, extent.end()) - from),
                   from - begin);
      if (extent.end() > position) break;
    }
  };
  connection.exchange(
      "ReadBuffer", scope, [&](const wire::Lender&) { return std::exchange(unsent, {}); }, receive);
  if (position < end) throw Error("the server returned less of a buffer than was asked for");
}

}  // namespace sortwire::client
