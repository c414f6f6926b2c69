#include "client/cpp/upload.h"

#include <exception>

namespace sortwire::client {
namespace {

// A proxy may choose a replica for each connection, or for each call.
constexpr int kConnectionsTried = 3;
constexpr int kCallsTriedOnEach = 4;

std::unique_ptr<Buffer> open_named(const v1::BufferSpec& spec, Endpoint& endpoint,
                                   const CallContext& context) {
  for (const std::shared_ptr<Lease>& lease : endpoint.open_leases()) {
    try {
      if (auto buffer = endpoint.try_to_add(lease, spec, context)) return buffer;
    } catch (const AlreadyExists&) {
      continue;
    } catch (const Unavailable&) {
      continue;  // Its server may be shutting down.
    }
  }
  for (int i = 0; i < kConnectionsTried; ++i) {
    const std::shared_ptr<const Connection> connection = endpoint.connect_for_lease();
    for (int j = 0; j < kCallsTriedOnEach; ++j) {
      try {
        if (auto buffer = endpoint.try_to_add(endpoint.new_lease(connection), spec, context)) return buffer;
      } catch (const AlreadyExists&) {
        continue;
      }
    }
  }
  return nullptr;
}

// Returns false if a connection leads to another replica.
bool write_in_parallel(const Buffer& buffer, std::span<const std::byte> bytes, const Route& route) {
  try {
    if (!buffer.is_found(route)) return false;
    buffer.write({{bytes, 0}}, route);
    return true;
  } catch (const NotFound&) {
    return false;
  }
}

}  // namespace

std::unique_ptr<Buffer> upload_copy(std::span<const std::byte> bytes, const std::string& name,
                                    Endpoint& endpoint, const Route& route) {
  v1::BufferSpec spec;
  spec.set_size_bytes(bytes.size());
  spec.set_name(name);
  std::unique_ptr<Buffer> buffer = open_named(spec, endpoint, route.context());
  if (!buffer) return nullptr;
  if (!buffer->has_name()) throw Unimplemented("the server is too old to keep an upload");
  if (!write_in_parallel(*buffer, bytes, route)) buffer->write_through_lease(bytes, route.context());
  try {
    buffer->seal(route.context());
  } catch (const AlreadyExists&) {
    return nullptr;
  }
  return buffer;
}

}  // namespace sortwire::client
