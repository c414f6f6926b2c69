// A client's view of a server's buffer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/lease.h"
#include "kernels/core/system.h"

namespace sortwire::client {

// Some of the caller's memory, and its place in a buffer.
template <typename Byte>
struct Extent {
  std::span<Byte> bytes;
  uint64_t offset;
};

class Buffer {
 public:
  // With an empty `shared_socket` it is a remote buffer. Throws NotFound if the socket does not lead to it.
  Buffer(const Connection& connection, uint64_t size, const std::string& shared_socket, const Scope& scope);

  Lease& lease() { return lease_; }
  uint64_t size() const { return size_; }
  bool is_shared() const { return !mapping_.bytes().empty(); }
  v1::BufferRange range(uint64_t offset, uint64_t length) const;

  // For a shared buffer: its bytes, and whether they are still there. The server zeroes what it releases.
  std::span<std::byte> bytes() const { return mapping_.bytes().subspan(start_); }
  bool is_intact() const;

  // Behind a proxy, a call may reach some other replica. This tries each of the route's connections.
  bool is_found(const Route& route) const;

  // These take a thread for each connection of the route. They throw NotFound if the buffer has been
  // released.
  void write(const std::vector<Extent<const std::byte>>& extents, const Route& route) const;
  void read(const std::vector<Extent<std::byte>>& extents, const Route& route) const;

 private:
  void write_remote(std::span<Extent<const std::byte>> extents, const Connection& connection,
                    const Scope& scope) const;
  void read_remote(Extent<std::byte> extent, const Connection& connection, const Scope& scope) const;

  // A shared buffer's first page holds only a mark that is not zero.
  const uint64_t start_;
  const uint64_t size_;
  Lease lease_;
  Mapping mapping_;
};

}  // namespace sortwire::client
