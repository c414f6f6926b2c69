#include "client/cpp/resident.h"

#include <functional>

namespace sortwire::client {

std::shared_ptr<Buffer> SharedResident::buffer_on(Endpoint& endpoint, const Route& /*route*/) {
  return home_ == &endpoint && endpoint.finds_buffers() && buffer_->is_open() ? buffer_ : nullptr;
}

void SharedResident::check_buffer(const Route& route) {
  if (!buffer_->is_found(route)) home_ = nullptr;
}

std::shared_ptr<Buffer> UploadedResident::buffer_on(Endpoint& endpoint, const Route& route) {
  const auto open_buffer = [&] {
    const std::lock_guard lock(mutex_);
    return home_ == &endpoint && buffer_ && buffer_->is_open() ? buffer_ : nullptr;
  };
  if (std::shared_ptr<Buffer> buffer = open_buffer()) return buffer;
  const std::unique_lock uploading(uploading_, std::try_to_lock);
  if (!uploading || open_buffer()) return open_buffer();
  move_to(nullptr, nullptr);
  if (!endpoint.finds_buffers()) return nullptr;
  const std::shared_ptr<Buffer> buffer = endpoint.open_buffer(bytes_.size(), v1::BUFFER_KIND_REMOTE, route);
  buffer->write({{bytes_, 0}}, route);
  move_to(&endpoint, buffer);
  return buffer;
}

void UploadedResident::check_buffer(const Route& route) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Buffer> buffer = buffer_;
  lock.unlock();
  if (buffer && !buffer->is_found(route)) move_to(nullptr, nullptr);
}

// The old buffer closes after the lock is let go.
void UploadedResident::move_to(const Endpoint* home, std::shared_ptr<Buffer> buffer) {
  const std::lock_guard lock(mutex_);
  home_ = home;
  buffer_.swap(buffer);
}

void ResidentTable::add(const std::shared_ptr<Resident>& resident, Endpoint& home) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [](const auto& entry) { return entry.second.first.expired(); });
  entries_[std::to_address(resident->bytes().end())] = {resident, &home};
}

ResidentTable::Entry ResidentTable::find(std::span<const std::byte> bytes) const {
  Entry entry;
  if (const std::lock_guard lock(mutex_); !bytes.empty()) {
    const auto found = entries_.lower_bound(std::to_address(bytes.end()));
    if (found != entries_.end()) entry = {found->second.first.lock(), found->second.second};
  }
  const bool has_all = entry.resident && std::less_equal()(entry.resident->bytes().data(), bytes.data());
  return has_all ? entry : Entry();
}

}  // namespace sortwire::client
