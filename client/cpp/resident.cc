#include "client/cpp/resident.h"

#include <functional>

#include "client/cpp/upload.h"

namespace sortwire::client {

std::string SharedResident::id_on(Endpoint& endpoint) const {
  return home_ == &endpoint && endpoint.finds_buffers() && buffer_->is_open() ? buffer_->id() : "";
}

bool SharedResident::restore(Endpoint& /*endpoint*/, const Route& route) {
  if (!buffer_->is_found(route)) home_ = nullptr;
  return false;
}

bool UploadedResident::restore(Endpoint& endpoint, const Route& route) {
  const CallContext& context = route.context();
  std::unique_lock lock(mutex_);
  if (is_uploading_) {
    // The call's next attempt reports a deadline or a stop.
    upload_ended_.wait_until(lock, context.stop,
                             std::min(context.deadline, CallContext::Clock::now() + std::chrono::hours(1)),
                             [&] { return !is_uploading_; });
    return true;
  }
  is_uploading_ = true;
  lock.unlock();
  const auto end = [&](UploadedResident* /*self*/) {
    const std::lock_guard relock(mutex_);
    is_uploading_ = false;
    upload_ended_.notify_all();
  };
  const std::unique_ptr<UploadedResident, decltype(end)> guard(this, end);
  std::erase_if(copies_, [](const auto& copy) { return !copy->is_open(); });
  std::unique_ptr<Buffer> copy = upload_copy(bytes_, name_, endpoint, route);
  return copy && copies_.emplace_back(std::move(copy));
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
