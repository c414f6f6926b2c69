#include "client/cpp/resident.h"

#include <functional>

namespace sortwire::client {

std::shared_ptr<Buffer> SharedResident::buffer_on(Endpoint& endpoint, const Route& /*route*/) {
  return home_ == &endpoint && endpoint.finds_buffers() && buffer_->lease().is_open() ? buffer_ : nullptr;
}

void SharedResident::check_buffer(const Route& route) {
  if (!buffer_->is_found(route)) home_ = nullptr;
}

void SharedResident::check_intact() const {
  if (buffer_->is_intact()) return;
  throw NotFound(
      "a shared array has lost its contents, because the server lost touch with this process and released "
      "it; "
      "make a new one");
}

std::shared_ptr<Buffer> UploadedResident::buffer_on(Endpoint& endpoint, const Route& route) {
  const std::lock_guard lock(mutex_);
  if (home_ == &endpoint && buffer_ && buffer_->lease().is_open()) return buffer_;
  buffer_.reset();
  if (!endpoint.finds_buffers()) return nullptr;
  std::shared_ptr<Buffer> buffer = endpoint.open_buffer(bytes_.size(), "", route);
  buffer->write({{bytes_, 0}}, route);
  home_ = &endpoint;
  return buffer_ = buffer;
}

void UploadedResident::check_buffer(const Route& route) {
  const std::lock_guard lock(mutex_);
  if (buffer_ && !buffer_->is_found(route)) buffer_.reset();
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
