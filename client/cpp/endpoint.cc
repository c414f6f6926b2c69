#include "client/cpp/endpoint.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "kernels/core/sizes.h"
#include "wire/limits.h"
#include "wire/tickets.h"

namespace sortwire::client {
namespace {

// What was learnt of a server is trusted for this long, since it may be restarted or moved.
constexpr std::chrono::minutes kMemory(1);

bool can_reach(const std::string& socket) {
  try {
    return wire::connect_for_ticket(socket).get() >= 0;
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

Endpoint::Endpoint(const std::string& address, const std::shared_ptr<const ChannelFactory>& channels,
                   size_t connection_count)
    : address_(address),
      channels_(channels),
      express_(address, channels, connection_count),
      bulk_(address, channels, connection_count) {}

v1::GetServerInfoResponse Endpoint::info(const CallContext& context) {
  return Route(express_, 1, context)[0].call(&Connection::Stub::AsyncGetServerInfo,
                                             v1::GetServerInfoRequest(), context);
}

Endpoint::Offer Endpoint::offer(const CallContext& context) {
  if (const std::lock_guard lock(mutex_); Clock::now() < offer_.known_until) return offer_;
  const v1::GetServerInfoResponse server = info(context);
  const bool is_here = !server.shared_socket().empty() && can_reach(server.shared_socket());
  const std::lock_guard lock(mutex_);
  return offer_ = {is_here ? server.shared_socket() : "", server.max_columns(), Clock::now() + kMemory};
}

void Endpoint::check_column_count(uint64_t count, const CallContext& context) {
  // The limit may have been raised since it was learnt.
  if (count > offer(context).max_columns) wire::check_column_count(count, info(context).max_columns());
}

void Endpoint::note_buffer_missed() { no_buffers_until_ = Clock::now() + kMemory; }

void Endpoint::start_afresh() {
  idle_.close_all();
  const std::lock_guard lock(mutex_);
  lease_.reset();
}

std::shared_ptr<Lease> Endpoint::current_lease() {
  // It is declared before the lock, since letting go of a lease may wait for its thread.
  std::shared_ptr<Lease> last;
  const std::lock_guard lock(mutex_);
  last = lease_.lock();
  if (last && last->takes_buffers()) return last;
  const auto lease = std::make_shared<Lease>(connect_for_lease());
  std::erase_if(all_leases_, std::mem_fn(&std::weak_ptr<Lease>::expired));
  lease_ = all_leases_.emplace_back(lease);
  return lease;
}

std::shared_ptr<const Connection> Endpoint::connect_for_lease() const {
  return std::make_shared<Connection>(address_, channels_, Pings::kOff);
}

std::shared_ptr<Lease> Endpoint::new_lease(std::shared_ptr<const Connection> connection) {
  const auto lease = std::make_shared<Lease>(std::move(connection));
  const std::lock_guard lock(mutex_);
  std::erase_if(all_leases_, std::mem_fn(&std::weak_ptr<Lease>::expired));
  all_leases_.emplace_back(lease);
  if (lease_.expired()) lease_ = lease;
  return lease;
}

std::vector<std::shared_ptr<Lease>> Endpoint::open_leases() {
  std::vector<std::shared_ptr<Lease>> leases;
  std::unique_lock lock(mutex_);
  std::ranges::transform(all_leases_, std::back_inserter(leases), &std::weak_ptr<Lease>::lock);
  lock.unlock();
  std::erase_if(leases, [](const auto& lease) { return !lease || !lease->takes_buffers(); });
  return leases;
}

std::unique_ptr<Buffer> Endpoint::try_to_add(const std::shared_ptr<Lease>& lease, const v1::BufferSpec& spec,
                                             const CallContext& context) {
  v1::OpenBufferRequest request;
  *request.mutable_add() = spec;
  while (true) {
    try {
      const auto answer = lease->ask(request, context);
      return answer ? std::make_unique<Buffer>(lease, answer->lease(), spec.size_bytes()) : nullptr;
    } catch (const Unavailable&) {
      // This client's own idle buffers may be what fills the server.
      if (!idle_.close_all()) throw;
    }
  }
}

std::unique_ptr<Buffer> Endpoint::add_buffer(uint64_t size, v1::BufferKind kind, const CallContext& context) {
  v1::BufferSpec spec;
  spec.set_size_bytes(size);
  spec.set_kind(kind);
  while (true) {
    if (auto buffer = try_to_add(current_lease(), spec, context)) return buffer;
  }
}

std::unique_ptr<Buffer> Endpoint::open_buffer(uint64_t size, v1::BufferKind kind, const Route& route) {
  // The server may have changed, or the socket may be another's: say, in a container with the same path.
  const auto give_up_sharing = [&](const Error& error) {
    const std::lock_guard lock(mutex_);
    offer_.shared_socket.clear();
    return NotFound(error.what());
  };
  const bool is_shared = kind == v1::BUFFER_KIND_SHARED;
  std::unique_ptr<Buffer> buffer;
  try {
    buffer = add_buffer(size, kind, route.context());
    if (is_shared) buffer->map(offer(route.context()).shared_socket);
  } catch (const NotFound& error) {
    throw give_up_sharing(error);
  } catch (const InvalidArgument& error) {
    if (!is_shared) throw;
    throw give_up_sharing(error);
  }
  if (!is_shared && !buffer->is_found(route))
    throw NotFound("calls to ", address_, " reach more than one server, so its buffers cannot be used");
  return buffer;
}

std::unique_ptr<Buffer> Endpoint::borrow_buffer(uint64_t size, v1::BufferKind kind, const Route& route) {
  if (std::unique_ptr<Buffer> idle = idle_.take(size, kind)) return idle;
  // It takes up to an eighth more, so that a slightly larger job can have it next.
  return open_buffer(round_up(size, std::max<uint64_t>(std::bit_floor(size) / 8, 1)), kind, route);
}

}  // namespace sortwire::client
