// The caller's arrays that a server has too. They are known by their addresses, so any part of one can be
// named in a request as ordinary memory would be.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/endpoint.h"
#include "kernels/cpu/array.h"
#include "wire/secret.h"

namespace sortwire::client {

class Resident {
 public:
  virtual ~Resident() = default;

  virtual std::span<const std::byte> bytes() const = 0;
  // Returns what a request to that server calls these bytes, or nothing if they must travel like any others.
  virtual std::string id_on(Endpoint& endpoint) const = 0;
  // It is null for an upload.
  virtual Buffer* shared_buffer() const { return nullptr; }
  // Call it when a request that named the bytes was NotFound. Returns whether a server has gained them.
  virtual bool restore(Endpoint& endpoint, const Route& route) = 0;
};

// It lives in a shared buffer, and is ordinary memory once that has closed.
class SharedResident : public Resident {
 public:
  SharedResident(const Endpoint& home, std::shared_ptr<Buffer> buffer)
      : home_(&home), buffer_(std::move(buffer)) {}

  std::span<const std::byte> bytes() const override { return buffer_->bytes(); }
  std::string id_on(Endpoint& endpoint) const override;
  Buffer* shared_buffer() const override { return buffer_.get(); }
  bool restore(Endpoint& endpoint, const Route& route) override;

 private:
  std::atomic<const Endpoint*> home_;
  const std::shared_ptr<Buffer> buffer_;
};

// It never changes, so each server that turns out to lack it gets a copy. They all have one name.
class UploadedResident : public Resident {
 public:
  explicit UploadedResident(Bytes bytes) : bytes_(std::move(bytes)) {}

  std::span<const std::byte> bytes() const override { return bytes_; }
  std::string id_on(Endpoint& /*endpoint*/) const override { return name_; }
  bool restore(Endpoint& endpoint, const Route& route) override;

 private:
  const Bytes bytes_;
  const std::string name_ = make_secret();
  std::mutex mutex_;
  std::condition_variable_any upload_ended_;
  bool is_uploading_ = false;
  // Only the call that is uploading uses them.
  std::vector<std::unique_ptr<Buffer>> copies_;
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
