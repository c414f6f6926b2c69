#include "client/cpp/endpoint.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/core/sizes.h"
#include "proto/tickets.h"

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

Endpoint::Endpoint(const std::string& address, const Access& access, size_t connection_count)
    : address_(address),
      express_(address, access, connection_count),
      bulk_(address, access, connection_count) {}

v1::GetServerInfoResponse Endpoint::info(const Scope& scope) {
  return Route(express_, 1, scope)[0].call(&Connection::Stub::AsyncGetServerInfo, v1::GetServerInfoRequest(),
                                           scope);
}

std::string Endpoint::shared_socket(const Scope& scope) {
  if (const std::lock_guard lock(mutex_); Clock::now() < shared_socket_known_until_) return shared_socket_;
  std::string socket = info(scope).shared_socket();
  if (!socket.empty() && !can_reach(socket)) socket.clear();
  const std::lock_guard lock(mutex_);
  shared_socket_known_until_ = Clock::now() + kMemory;
  return shared_socket_ = socket;
}

void Endpoint::note_buffer_missed() { no_buffers_until_ = Clock::now() + kMemory; }

std::unique_ptr<Buffer> Endpoint::open_buffer(uint64_t size, const std::string& shared_socket,
                                              const Route& route) {
  // The server may have changed, or the socket may be another's: say, in a container with the same path.
  const auto give_up_sharing = [&](const Error& error) {
    const std::lock_guard lock(mutex_);
    shared_socket_.clear();
    return NotFound(error.what());
  };
  std::unique_ptr<Buffer> buffer;
  try {
    buffer = std::make_unique<Buffer>(Route(express_, 1, {})[0], size, shared_socket, route.scope());
  } catch (const NotFound& error) {
    throw give_up_sharing(error);
  } catch (const InvalidArgument& error) {
    throw give_up_sharing(error);
  }
  if (!buffer->is_shared() && !buffer->is_found(route))
    throw NotFound("calls to ", address_, " reach more than one server, so its buffers cannot be used");
  return buffer;
}

std::unique_ptr<Buffer> Endpoint::borrow_buffer(uint64_t size, const std::string& shared_socket,
                                                const Route& route) {
  std::vector<std::unique_ptr<Buffer>> outgrown;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, [](const auto& buffer) { return !buffer->lease().is_open(); });
    std::ranges::sort(idle_, {}, &Buffer::size);
    const auto large_enough = std::ranges::lower_bound(idle_, size, {}, &Buffer::size);
    // Small jobs must not keep a large buffer open.
    for (auto i = large_enough; i != idle_.end() && (*i)->size() / 4 <= size; ++i) {
      if ((*i)->is_shared() == shared_socket.empty() || !(*i)->lease().end_idling()) continue;
      std::unique_ptr<Buffer> buffer = std::move(*i);
      idle_.erase(i);
      return buffer;
    }
    std::move(idle_.begin(), large_enough, std::back_inserter(outgrown));
    idle_.erase(idle_.begin(), large_enough);
  }
  outgrown.clear();
  // Up to an eighth more, so that a slightly larger job can have it next.
  return open_buffer(round_up(size, std::max<uint64_t>(std::bit_floor(size) / 8, 1)), shared_socket, route);
}

void Endpoint::give_back(std::unique_ptr<Buffer> buffer) {
  buffer->lease().begin_idling();
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(buffer));
}

bool Endpoint::close_idle_buffers() {
  std::vector<std::unique_ptr<Buffer>> closed;
  const std::lock_guard lock(mutex_);
  closed.swap(idle_);
  return !closed.empty();
}

}  // namespace sortwire::client
