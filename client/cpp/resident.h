// The caller's arrays that a server has too. They are known by their addresses, so any part of one can be
// named in a request as ordinary memory would be.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "client/cpp/endpoint.h"
#include "kernels/cpu/array.h"

namespace sortwire::client {

class Resident {
 public:
  virtual ~Resident() = default;

  virtual std::span<const std::byte> bytes() const = 0;
  // Returns the buffer that has these bytes on that server, or null if they must travel like any others.
  virtual std::shared_ptr<Buffer> buffer_on(Endpoint& endpoint, const Route& route) = 0;
  // Stops naming that buffer, if the server does not find it.
  virtual void check_buffer(const Route& route) = 0;
};

// It lives in a shared buffer, and is ordinary memory once that has closed.
class SharedResident : public Resident {
 public:
  SharedResident(const Endpoint& home, std::shared_ptr<Buffer> buffer)
      : home_(&home), buffer_(std::move(buffer)) {}

  std::span<const std::byte> bytes() const override { return buffer_->bytes(); }
  std::shared_ptr<Buffer> buffer_on(Endpoint& endpoint, const Route& route) override;
  void check_buffer(const Route& route) override;

 private:
  std::atomic<const Endpoint*> home_;
  const std::shared_ptr<Buffer> buffer_;
};

// It never changes, so it can be uploaded again to a server that lacks it.
class UploadedResident : public Resident {
 public:
  explicit UploadedResident(Bytes bytes) : bytes_(std::move(bytes)) {}

  std::span<const std::byte> bytes() const override { return bytes_; }
  std::shared_ptr<Buffer> buffer_on(Endpoint& endpoint, const Route& route) override;
  void check_buffer(const Route& route) override;

 private:
  void move_to(const Endpoint* home, std::shared_ptr<Buffer> buffer);

  const Bytes bytes_;
  // Calls that find another uploading do not wait for it, since they have deadlines of their own.
  std::mutex uploading_;
  std::mutex mutex_;
  const Endpoint* home_ = nullptr;
  std::shared_ptr<Buffer> buffer_;
};

class ResidentTable {
 public:
  struct Entry {
    std::shared_ptr<Resident> resident;
    Endpoint* home = nullptr;
  };

  void add(const std::shared_ptr<Resident>& resident, Endpoint& home);
  // Returns the one that has all these bytes, if any.
  Entry find(std::span<const std::byte> bytes) const;

 private:
  mutable std::mutex mutex_;
  // The key is each one's end.
  std::map<const std::byte*, std::pair<std::weak_ptr<Resident>, Endpoint*>> entries_;
};

}  // namespace sortwire::client
