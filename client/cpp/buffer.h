// A client's view of a server's buffer.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/lease.h"
#include "wire/system.h"

namespace sortwire::client {

template <typename Byte>
struct ArraySlice {
  std::span<Byte> bytes;
  uint64_t offset = 0;

  uint64_t end() const { return offset + bytes.size(); }
};

v1::BufferRange range_of(const std::string& id, uint64_t offset, uint64_t length);

class Buffer {
 public:
  // Takes over a buffer that has been added to the lease.
  Buffer(std::shared_ptr<Lease> lease, v1::BufferLease terms, uint64_t size);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  // Maps a shared buffer. Throws NotFound if the socket does not lead to it.
  void map(const std::string& shared_socket);

  // Turns a shared buffer's bytes into this process's own, at the same addresses, so that a job which nobody
  // waits for any more cannot change its destination among them. That is zeroed, and the rest is kept.
  void withdraw(std::span<std::byte> destination);
  bool is_withdrawn() const { return is_withdrawn_; }

  bool is_open() const { return !is_withdrawn_ && lease_->is_open(); }
  uint64_t size() const { return size_; }
  bool is_shared() const { return !mapping_.bytes().empty(); }
  v1::BufferKind kind() const { return is_shared() ? v1::BUFFER_KIND_SHARED : v1::BUFFER_KIND_REMOTE; }
  const std::string& id() const { return terms_.buffer_id(); }
  v1::BufferRange range(uint64_t offset, uint64_t length) const { return range_of(id(), offset, length); }

  // Only a shared buffer has these. They stay as they are when it closes.
  std::span<std::byte> bytes() const { return mapping_.bytes(); }

  // Behind a proxy, a call may reach some other replica. This tries each of the route's connections.
  bool is_found(const Route& route) const;

  // The slices must rise. These take a thread and one call for each connection of the route, and throw
  // NotFound if a remote buffer has closed.
  void write(const std::vector<ArraySlice<const std::byte>>& slices, const Route& route) const;
  void read(const std::vector<ArraySlice<std::byte>>& slices, const Route& route) const;

  // These are for an upload. They throw Unavailable if the lease has ended.
  bool has_name() const { return !terms_.name().empty(); }
  void write_through_lease(std::span<const std::byte> bytes, const CallContext& context) const;
  void seal(const CallContext& context) const;

 private:
  void change(v1::OpenBufferRequest request, const CallContext& context) const;
  void write_remote(std::span<ArraySlice<const std::byte>> slices, const Connection& connection,
                    const CallContext& context) const;
  void read_remote(std::span<const ArraySlice<std::byte>> slices, const Connection& connection,
                   const CallContext& context) const;

  const std::shared_ptr<Lease> lease_;
  const v1::BufferLease terms_;
  const uint64_t size_;
  Mapping mapping_;
  // It takes the place of the other in withdraw(), and costs no memory until then.
  Mapping private_mapping_;
  std::once_flag withdrawal_;
  std::atomic<bool> is_withdrawn_ = false;
};

}  // namespace sortwire::client
