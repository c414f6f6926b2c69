#include "client/cpp/buffer.h"

#include <algorithm>

#include "client/cpp/fork.h"
#include "client/cpp/in_parallel.h"
#include "kernels/core/sizes.h"
#include "wire/limits.h"
#include "wire/tickets.h"

namespace sortwire::client {
namespace {

// Calls function(share, its number) in parallel, where the shares together cover the slices.
template <typename Byte, typename Function>
void divide_among_connections(const std::vector<ArraySlice<Byte>>& slices, const Route& route,
                              const Function& function) {
  uint64_t total = 0;
  for (const ArraySlice<Byte>& slice : slices) total += slice.bytes.size();
  if (total == 0) return;
  const uint64_t count = std::min<uint64_t>(route.width(), divide_up(total, wire::kChunkBytes));
  in_parallel(count, [&](size_t i) {
    std::vector<ArraySlice<Byte>> share;
    uint64_t position = 0;
    for (const auto& [bytes, offset] : slices) {
      const auto within = [&](uint64_t bound) {
        return std::clamp(bound, position, position + bytes.size()) - position;
      };
      const uint64_t begin = within(total * i / count);
      const uint64_t end = within(total * (i + 1) / count);
      if (begin < end) share.push_back({bytes.subspan(begin, end - begin), offset + begin});
      position += bytes.size();
    }
    function(share, i);
  });
}

}  // namespace

Buffer::Buffer(std::shared_ptr<Lease> lease, v1::BufferLease terms, uint64_t size)
    : lease_(std::move(lease)), terms_(std::move(terms)), size_(size) {}

Buffer::~Buffer() { is_inherited() ? abandon(lease_) : lease_->remove(terms_.buffer_id()); }

void Buffer::map(const std::string& shared_socket) {
  try {
    const Descriptor file = wire::redeem_ticket(shared_socket, terms_.ticket());
    private_mapping_ = Mapping(size_, MAP_PRIVATE | MAP_NORESERVE, file);
    mapping_ = Mapping(size_, MAP_SHARED | MAP_POPULATE, file);
  } catch (const std::system_error& error) {
    throw NotFound(error.what());
  }
}

// A private mapping shows the file's page until that is written to, so other threads lose nothing in the
// change.
void Buffer::withdraw(std::span<std::byte> destination) {
  is_withdrawn_ = true;
  std::call_once(withdrawal_, [&] { mapping_.replace_with(std::move(private_mapping_)); });
  std::ranges::fill(destination, std::byte{0});
}

v1::BufferRange range_of(const std::string& id, uint64_t offset, uint64_t length) {
  v1::BufferRange range;
  range.set_buffer_id(id);
  range.set_offset(offset);
  range.set_length(length);
  return range;
}

bool Buffer::is_found(const Route& route) const {
  try {
    in_parallel(route.width(), [&](size_t i) {
      read_remote(std::array{ArraySlice<std::byte>{}}, route[i], route.context());
    });
    return true;
  } catch (const NotFound&) {
    return false;
  }
}

void Buffer::write(const std::vector<ArraySlice<const std::byte>>& slices, const Route& route) const {
  divide_among_connections(slices, route, [&](std::span<ArraySlice<const std::byte>> share, size_t i) {
    if (!is_shared()) return write_remote(share, route[i], route.context());
    for (const auto& [source, offset] : share) std::ranges::copy(source, bytes().data() + offset);
  });
}

void Buffer::read(const std::vector<ArraySlice<std::byte>>& slices, const Route& route) const {
  divide_among_connections(slices, route, [&](std::span<ArraySlice<std::byte>> share, size_t i) {
    if (!is_shared()) return read_remote(share, route[i], route.context());
    for (const auto& [target, offset] : share)
      std::copy_n(bytes().data() + offset, target.size(), target.data());
  });
}

void Buffer::change(v1::OpenBufferRequest request, const CallContext& context) const {
  if (!lease_->ask(std::move(request), context))
    throw Unavailable("the server closed a buffer during its upload");
}

void Buffer::write_through_lease(std::span<const std::byte> bytes, const CallContext& context) const {
  for (uint64_t offset = 0; offset < bytes.size(); offset += wire::kChunkBytes) {
    v1::OpenBufferRequest request;
    v1::WriteBufferRequest& write = *request.mutable_write();
    write.set_buffer_id(id());
    write.set_offset(offset);
    write.mutable_data()->assign(reinterpret_cast<const char*>(&bytes[offset]),
                                 std::min(bytes.size() - offset, wire::kChunkBytes));
    change(std::move(request), context);
  }
}

void Buffer::seal(const CallContext& context) const {
  v1::OpenBufferRequest request;
  request.set_seal(id());
  change(std::move(request), context);
}

void Buffer::write_remote(std::span<ArraySlice<const std::byte>> slices, const Connection& connection,
                          const CallContext& context) const {
  v1::WriteBufferRequest message;
  message.set_buffer_id(terms_.buffer_id());
  const auto send = [&](const wire::Lender& lender) -> std::optional<grpc::ByteBuffer> {
    if (slices.empty()) return std::nullopt;
    auto& [unsent, offset] = slices.front();
    const std::span data = unsent.first(std::min(unsent.size(), wire::kChunkBytes));
    message.set_offset(std::exchange(offset, offset + data.size()));
    unsent = unsent.subspan(data.size());
    if (unsent.empty()) slices = slices.subspan(1);
    return wire::serialize(message, wire::kWriteBufferData, data, lender);
  };
  connection.exchange("WriteBuffer", context, send, [](grpc::ByteBuffer&) {});
}

// It reads the gaps between the slices too, and drops them.
void Buffer::read_remote(std::span<const ArraySlice<std::byte>> slices, const Connection& connection,
                         const CallContext& context) const {
  uint64_t position = slices.front().offset;
  const uint64_t end = slices.back().end();
  v1::ReadBufferRequest request;
  *request.mutable_range() = range(position, end - position);
  std::optional unsent = wire::serialize(request);
  const auto receive = [&](grpc::ByteBuffer& received) {
    v1::ReadBufferResponse message;
    const wire::Payload data(received, message);
    const uint64_t begin = std::exchange(position, position + data.size());
    if (position > end) throw Error("the server returned more of a buffer than was asked for");
    for (; !slices.empty() && slices.front().offset < position; slices = slices.subspan(1)) {
      const ArraySlice<std::byte>& slice = slices.front();
      const uint64_t from = std::max(begin, slice.offset);
      data.copy_to(slice.bytes.subspan(from - slice.offset, std::min(position, slice.end()) - from),
                   from - begin);
      if (slice.end() > position) break;
    }
  };
  connection.exchange(
      "ReadBuffer", context, [&](const wire::Lender&) { return std::exchange(unsent, {}); }, receive);
  if (position < end) throw Error("the server returned less of a buffer than was asked for");
}

}  // namespace sortwire::client
