// Memory that a client leases. Until it is sealed, the client may change it at any time, so a job copies each
// input byte once, into private memory or a device, before it looks at it, and never reads a result back. A
// shared buffer's pages belong to whoever still maps them: the server only ever lets go of its own mapping.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "server/memory/admission.h"
#include "server/pool/pool.h"
#include "wire/secret.h"
#include "wire/system.h"

namespace sortwire::server {

enum class BufferKind : uint8_t { kRemote, kShared };

class Buffer {
 public:
  // One job's right to write some of the bytes. A cancelled job goes on writing until its slabs end, and must
  // not overwrite the result of the job that was sent in its place.
  class Claim {
   public:
    // Throws Unavailable if another job has any of the bytes.
    Claim(Buffer& buffer, std::span<std::byte> bytes);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

   private:
    Buffer& buffer_;
    const std::span<std::byte> bytes_;
  };

  // Zeroes and pins the memory, which takes a while. Releasing it does too.
  Buffer(BufferKind kind, uint64_t size, std::shared_ptr<Admission::Reservation> reservation, Pool& pool);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  const std::string& id() const { return id_; }
  std::span<std::byte> bytes() const { return mapping_.bytes(); }

  BufferKind kind() const { return kind_; }

  // Calls fill(), which writes to the part. Throws InvalidArgument if the buffer is sealed.
  void write(std::span<const std::byte> part, const std::function<void()>& fill);
  // Throws Unavailable while anything is writing.
  void seal();
  bool is_sealed() const { return is_sealed_; }
  // Returns null if the server could not tell when the part changes.
  std::shared_ptr<const Original> watch(std::span<const std::byte> part);

  // Whether a job is writing a result that the client can get only by another call, or it has just written
  // one, or the client is reading one.
  bool may_hold_unread_result();
  void note_use() { last_use_ = std::chrono::steady_clock::now(); }

  Descriptor take_file() { return std::move(file_); }

 private:
  // These need the lock.
  bool is_claimed(std::span<const std::byte> part) const;
  void begin_writing(std::span<const std::byte> part);
  void note_change(std::span<const std::byte> part);

  // It comes first, so that it is given back only when the memory is.
  const std::shared_ptr<Admission::Reservation> reservation_;
  const BufferKind kind_;
  std::atomic<std::chrono::steady_clock::time_point> last_use_ = std::chrono::steady_clock::time_point::min();
  const std::string id_ = make_secret();
  Descriptor file_;
  Mapping mapping_;
  Device::Pin pin_;
  std::mutex mutex_;
  // The start of each claim, by its end.
  std::map<const std::byte*, const std::byte*> claims_;
  unsigned writer_count_ = 0;
  std::atomic<bool> is_sealed_ = false;
  std::vector<std::weak_ptr<Original>> watched_;
};

// Bytes of a buffer, which it keeps alive. Without a buffer it stands for none.
struct BufferRange {
  std::shared_ptr<Buffer> buffer;
  std::span<std::byte> bytes;
  std::string name;
};

}  // namespace sortwire::server
